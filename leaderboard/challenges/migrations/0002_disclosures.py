import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("challenges", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="phase",
            name="training_sets",
            field=models.ManyToManyField(related_name="phases", to="challenges.screen"),
        ),
        migrations.AddField(
            model_name="scoringversion", name="holdings", field=models.JSONField(null=True)
        ),
        migrations.AddField(
            model_name="screen", name="context_col", field=models.TextField(null=True)
        ),
        migrations.AddField(
            model_name="screen", name="controls", field=models.JSONField(default=list)
        ),
        migrations.CreateModel(
            name="Disclosure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("cells", "Cells"), ("answers", "Answers"), ("scores", "Scores")],
                        max_length=7,
                    ),
                ),
                ("source", models.TextField()),
                ("labels", models.JSONField()),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="disclosures",
                        to="challenges.challenge",
                    ),
                ),
                (
                    "phase",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="challenges.phase",
                    ),
                ),
            ],
        ),
    ]
