"""Settings, all read from the environment; docs/operations.md lists the variables."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import environ

from leaderboard import datadir

env = environ.Env()

DATA_DIR = datadir.prepare(datadir.configured())
CELERY_BROKER_URL: str = env.str("CELERY_BROKER_URL", "")
MAX_UPLOAD_BYTES = int(env.float("CELLBOARD_MAX_UPLOAD_GB", 64) * 1e9)
SPARE_DISK_BYTES = int(env.float("CELLBOARD_SPARE_DISK_GB", 1) * 1e9)
JOB_MEMORY_BYTES = int(env.float("CELLBOARD_JOB_MEMORY_GB", 8) * 1e9)
JOB_SECONDS: float = env.float("CELLBOARD_JOB_SECONDS", 3600)
DEVICE: str = env.str("CELLBOARD_DEVICE", "auto")
SIGNUP: bool = env.bool("CELLBOARD_SIGNUP", True)

DEBUG = False
SECRET_KEY = datadir.secret_key(DATA_DIR)

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
_public = urlsplit(env.str("CELLBOARD_URL", ""))
PUBLIC_URL = f"{_public.scheme}://{_public.netloc}" if _public.hostname else ""
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if _public.scheme == "https":  # then a proxy stands before the server, and ends TLS
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("CELLBOARD_PROXIES", int(_public.scheme == "https"))

if env.str("DATABASE_URL", ""):
    _database = env.db("DATABASE_URL")
else:
    _sqlite = datadir.private_file(DATA_DIR / "cellboard.sqlite3")
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(_sqlite)}
if "sqlite" in _database["ENGINE"]:
    # A transaction takes the write lock as it begins, which stands in for SELECT FOR UPDATE.
    _options = {
        "transaction_mode": "IMMEDIATE",
        "init_command": "PRAGMA journal_mode=WAL",
        "timeout": 60,
    }
else:
    # A process that hangs inside a transaction must not hold its challenge's lock for long.
    _options = {"options": "-c idle_in_transaction_session_timeout=20s", "connect_timeout": 10}
_database["OPTIONS"] = _options | _database.get("OPTIONS", {})
DATABASES = {"default": _database | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Rate limits count here, so that all web processes share them.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "rate_limits",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

MAIL = bool(env.str("CELLBOARD_EMAIL_URL", ""))
globals().update(env.email_url_config(env.str("CELLBOARD_EMAIL_URL", "") or "dummymail://"))
DEFAULT_FROM_EMAIL = env.str("CELLBOARD_EMAIL_FROM", "") or f"cellboard@{ALLOWED_HOSTS[-1]}"
EMAIL_TIMEOUT = 10

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "leaderboard.accounts",
    "leaderboard.boards",
    "leaderboard.challenges",
    "leaderboard.evaluations",
    "leaderboard.submissions",
    "leaderboard.teams",
]
MIDDLEWARE = [
    "leaderboard.middleware.public_port",
    "django.middleware.security.SecurityMiddleware",
    "leaderboard.middleware.safe_headers",
    "leaderboard.middleware.bounded_requests",
    "leaderboard.middleware.tus_method_override",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "leaderboard.evaluations.middleware.LostReferenceMiddleware",
]
ROOT_URLCONF = "leaderboard.urls"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in (("MinimumLength", {"min_length": 12}), ("CommonPassword", {}))
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "leaderboard.accounts.signing_in.Adapter"
ACCOUNT_SIGNUP_FIELDS = ["username*", *["email*"] * MAIL, "password1*", "password2*"]
ACCOUNT_LOGIN_METHODS = {"username", *["email"] * MAIL}
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if MAIL else "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Cellboard] "
ACCOUNT_CHANGE_EMAIL = ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
MFA_ALLOW_UNVERIFIED_EMAIL = not MAIL
MFA_TOTP_ISSUER = "Cellboard"

# Cells arrive by tus. Forms carry only tables, so nobody's form is ever spooled to the disk.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]
FILE_UPLOAD_MAX_MEMORY_SIZE = 4 << 20
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "tmp"
DATA_UPLOAD_MAX_NUMBER_FILES = 3

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "leaderboard.accounts.signing_in.offered",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "leaderboard.boards.templatetags.cells",
                "leaderboard.boards.templatetags.controls",
                "leaderboard.boards.templatetags.figures",
                "leaderboard.boards.templatetags.prose",
            ],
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
