"""What a version's Reference says before any entry does."""

from leaderboard.boards.memo import Memo
from leaderboard.challenges.models import ScoringVersion
from scoring.report import View, build_report
from scoring.resolution import Resolution, resolve

_views: Memo[list[View]] = Memo(32)
_resolutions: Memo[Resolution] = Memo(32)


def baseline_views(version: ScoringVersion) -> list[View]:
    """The baseline as an entry: every scope, with the reference points that may be public."""

    def make() -> list[View]:
        values = {panel: own.baseline for panel, own in version.reference.anchors.items()}
        return build_report(version.reference, values, version.ranking)[0]

    return _views.get(_key(version), make)


def resolution_of(version: ScoringVersion) -> Resolution:
    return _resolutions.get(_key(version), lambda: resolve(version.reference, version.ranking))


def scope_key(view: View) -> str:
    """Names a scope in an address."""
    return "" if view["kind"] == "overall" else f"{view['kind']}:{view['name']}"


def scope_label(kind: str, name: str) -> str:
    return f"Context {name}" if kind == "panel" else name


def _key(version: ScoringVersion) -> tuple[str, str]:
    return version.reference_key, repr(version.ranking)
