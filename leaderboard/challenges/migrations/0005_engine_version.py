from django.db import migrations, models

import leaderboard.challenges.models


class Migration(migrations.Migration):
    dependencies = [("challenges", "0004_site")]

    operations = [
        migrations.AlterField(
            model_name="scoringversion",
            name="engine_version",
            field=models.PositiveIntegerField(default=leaderboard.challenges.models.engine_version),
        ),
    ]
