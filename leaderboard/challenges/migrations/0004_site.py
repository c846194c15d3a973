import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("challenges", "0003_what_was_served")]

    operations = [
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
    ]
