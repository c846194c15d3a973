from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import PasswordChangeView
from django.contrib.messages import success
from django.http import HttpResponse
from django.urls import reverse_lazy


class PasswordChange(PasswordChangeView):
    template_name = "registration/password.html"
    success_url = reverse_lazy("home")

    def form_valid(self, form: PasswordChangeForm) -> HttpResponse:
        success(self.request, "Your password is changed.")
        return super().form_valid(form)
