from allauth.account.adapter import get_adapter
from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from leaderboard.accounts.models import ApiToken, User
from leaderboard.accounts.signing_in import person
from leaderboard.refusals import action
from scoring.errors import InputError

_SWITCHES = ("is_organiser", "is_staff", "is_active")


@login_required
def account(request: HttpRequest) -> HttpResponse:
    return render(request, "account/overview.html")


@login_required
@action
def issue_token(request: HttpRequest) -> HttpResponse:
    token = ApiToken.issue(person(request), request.POST.get("name", ""))
    return _shown_once(request, "Your new API token", token, "Set it as CELLBOARD_TOKEN.")


@login_required
@action
def revoke_token(request: HttpRequest, number: int) -> str:
    get_object_or_404(person(request).tokens, pk=number).delete()
    return "The token is revoked."


@login_required
def people(request: HttpRequest) -> HttpResponse:
    require_staff(request)
    found = User.objects.filter(username__icontains=request.GET.get("q", "")).order_by("username")
    page = Paginator(found, 50).get_page(request.GET.get("page"))
    return render(request, "organise/people.html", {"page": page})


@login_required
@action
def change_person(request: HttpRequest, number: int) -> str | HttpResponse:
    require_staff(request)
    user, act = get_object_or_404(User, pk=number), request.POST.get("act")
    if user == request.user:
        raise InputError("Another member of staff has to change your own account.")
    if act == "reset":
        Authenticator.objects.filter(user=user).delete()
        key = f"{user_pk_to_url_str(user)}-{default_token_generator.make_token(user)}"
        link = get_adapter().get_reset_password_from_key_url(key)
        advice = "It sets a new password, once. Their two-factor sign-in is switched off."
        return _shown_once(request, f"A link for {user}", link, advice)
    if act not in _SWITCHES:
        raise Http404
    setattr(user, act, request.POST.get("value") == "on")
    user.save(update_fields=[act])
    return f"Changed {user}."


def require_staff(request: HttpRequest) -> None:
    if not request.user.is_staff:
        raise PermissionDenied


def _shown_once(request: HttpRequest, title: str, secret: str, advice: str) -> HttpResponse:
    context = {"title": title, "secret": secret, "advice": advice}
    response = render(request, "account/secret.html", context)
    response.headers["Cache-Control"] = "no-store"
    return response
