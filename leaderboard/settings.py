"""Settings, all read from the environment; docs/operations.md lists the variables."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import environ

from leaderboard import datadir

env = environ.Env()

DATA_DIR = datadir.prepare(Path(env.str("CELLBOARD_DATA", "") or "cellboard-data").resolve())
CELERY_BROKER_URL: str = env.str("CELERY_BROKER_URL", "")
MAX_UPLOAD_BYTES = int(env.float("CELLBOARD_MAX_UPLOAD_GB", 64) * 1e9)
JOB_MEMORY_BYTES = int(env.float("CELLBOARD_JOB_MEMORY_GB", 8) * 1e9)
JOB_SECONDS: float = env.float("CELLBOARD_JOB_SECONDS", 3600)

DEBUG = False
SECRET_KEY = datadir.secret_key(DATA_DIR)

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
_public = urlsplit(env.str("CELLBOARD_URL", ""))
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

if env.str("DATABASE_URL", ""):
    _database = env.db("DATABASE_URL")
else:
    _sqlite = datadir.private_file(DATA_DIR / "cellboard.sqlite3")
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(_sqlite)}
if "sqlite" in _database["ENGINE"]:
    # A transaction takes the write lock as it begins, which stands in for SELECT FOR UPDATE.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "init_command": "PRAGMA journal_mode=WAL",
        "timeout": 30,
    }
DATABASES = {"default": _database | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "leaderboard.accounts",
    "leaderboard.boards",
    "leaderboard.challenges",
    "leaderboard.evaluations",
    "leaderboard.submissions",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "leaderboard.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "leaderboard.urls"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in (("MinimumLength", {"min_length": 12}), ("CommonPassword", {}))
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

FILE_UPLOAD_HANDLERS = ["leaderboard.submissions.receiving.HashingUploadHandler"]
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "tmp"
DATA_UPLOAD_MAX_NUMBER_FILES = 1

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
_plotly = Path(str(getattr(find_spec("plotly"), "origin", ""))).parent / "package_data"
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static", ("plotly", _plotly)]
WHITENOISE_USE_FINDERS = True  # served from where they are: no collectstatic step

TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
