from django.contrib.auth import views as auth
from django.urls import path

from leaderboard.accounts.views import PasswordChange
from leaderboard.api.routes import api
from leaderboard.boards import views as boards
from leaderboard.evaluations import views as evaluations
from leaderboard.health import healthz
from leaderboard.submissions import views as submissions

urlpatterns = [
    path("", boards.home, name="home"),
    path("challenges/<slug:slug>/", boards.board, name="board"),
    path("challenges/<slug:slug>/entries/<int:number>/", boards.entry, name="entry"),
    path("challenges/<slug:slug>/submit/", submissions.submit, name="submit"),
    path("challenges/<slug:slug>/rescore/", evaluations.rescore, name="rescore"),
    path("challenges/<slug:slug>/rescore/publish/", evaluations.publish, name="publish"),
    path("accounts/login/", auth.LoginView.as_view(), name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path("accounts/password/", PasswordChange.as_view(), name="password"),
    path("api/v1/", api.urls),
    path("healthz", healthz),
]
