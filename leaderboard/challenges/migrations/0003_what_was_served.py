"""Keep existing challenges as they stand under the rule of secrecy and the dating of finals."""

from datetime import timedelta
from typing import Any

from django.db import migrations


def carry_over(apps: Any, _schema_editor: Any) -> None:
    for challenge in apps.get_model("challenges", "Challenge").objects.all():
        acts = challenge.acts.filter(text__in=["Opened the challenge.", "Hid the challenge."])
        has_been_open = challenge.is_open or acts.exists()
        for screen in challenge.screens.filter(trains__isnull=False):
            screen.phases.set(challenge.phases.all())  # every kit served every training set
            if has_been_open:
                challenge.disclosures.create(
                    kind="cells",
                    source=f"the training set {screen.name!r}",
                    labels={"context_col": None, "by_context": screen.trains},
                )
        # A final with no date had begun with its challenge. It would now wait for one.
        for final in challenge.phases.filter(is_final=True, opens=None) if has_been_open else ():
            final.opens = challenge.created
            if final.closes and final.closes <= final.opens:
                final.opens = final.closes - timedelta(days=1)
            final.save()


class Migration(migrations.Migration):
    dependencies = [("challenges", "0002_disclosures")]

    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
