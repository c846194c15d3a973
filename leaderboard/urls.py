from django.urls import URLPattern, URLResolver, include, path

from leaderboard.accounts import views as accounts
from leaderboard.api.routes import api, manual
from leaderboard.boards.views import about, entry, progress, takeaways
from leaderboard.boards.views.board import board
from leaderboard.health import healthz
from leaderboard.organising import challenge, entries, jobs, phase, screens
from leaderboard.submissions import views as submissions
from leaderboard.teams import views as teams

_MANAGE = [
    path("", challenge.manage, name="manage"),
    path("change/", challenge.change, name="change_challenge"),
    path("settings/", challenge.edit, name="edit_challenge"),
    path("log/", challenge.log, name="log"),
    path("export.zip", challenge.export, name="export"),
    path("screens/from-server/", screens.from_server, name="screen_from_server"),
    path("screens/<int:number>/", screens.set_up, name="set_up"),
    path("screens/<int:number>/delete/", screens.delete, name="delete_screen"),
    path("phases/<slug:name>/", phase.phase_page, name="manage_phase"),
    path("phases/<slug:name>/rescore/", phase.rescore_page, name="rescore"),
    path("phases/<slug:name>/change/", phase.change_phase, name="change_phase"),
    path("entries/", entries.entries, name="manage_entries"),
    path("entries/<int:number>/", entries.judge_entry, name="judge_entry"),
    path("teams/", entries.teams, name="manage_teams"),
    path("teams/<int:number>/", entries.judge_team, name="judge_team"),
    path("queue/", jobs.jobs, name="queue"),
    path("queue/<slug:kind>/<int:number>/", jobs.change_job, name="change_job"),
]
_CHALLENGE: list[URLPattern | URLResolver] = [
    path("", board, name="board"),
    path("overview/", about.overview, name="overview"),
    path("rules/", about.explained, {"template": "boards/rules.html"}, name="rules"),
    path("metrics/", about.explained, {"template": "boards/glossary.html"}, name="glossary"),
    path("resolution/", about.resolution, name="resolution"),
    path("progress/", progress.progress, name="progress"),
    path("teams/<int:number>/", progress.team_progress, name="team_progress"),
    path("entries/<int:number>/", entry.entry, name="entry"),
    path("entries/<int:number>/perturbations/", entry.perturbations, name="perturbations"),
    path("compare/", entry.compare, name="compare"),
    path("share/", takeaways.share, name="share"),
    path("freeze/", takeaways.freeze_board, name="freeze"),
    path("board.<slug:ending>", takeaways.download, name="board_file"),
    path("badge.svg", takeaways.badge, name="badge"),
    path("submit/", submissions.submit, name="submit"),
    path("submissions/", submissions.mine, name="mine"),
    path("team/", teams.team, name="team"),
    path("team/change/", teams.change_team, name="change_team"),
    path("manage/", include(_MANAGE)),
]
urlpatterns = [
    path("", about.home, name="home"),
    path("challenges/<slug:slug>/", include(_CHALLENGE)),
    path("new/", challenge.create, name="new_challenge"),
    path("submissions/<int:number>/", submissions.change_entry, name="change_entry"),
    path("uploads/<uuid:key>/cancel/", submissions.cancel_upload, name="cancel_upload"),
    path("invitations/<slug:code>/", teams.invitation, name="invitation"),
    path("account/", accounts.account, name="account"),
    path("account/tokens/", accounts.issue_token, name="issue_token"),
    path("account/tokens/<int:number>/", accounts.revoke_token, name="revoke_token"),
    path("accounts/", include("allauth.urls")),
    path("people/", accounts.people, name="people"),
    path("people/<int:number>/", accounts.change_person, name="change_person"),
    path("api/v1/docs", manual, name="api_manual"),
    path("api/v1/", api.urls),
    path("healthz", healthz, name="health"),
]
