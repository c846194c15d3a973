"""The real settings, on a data directory of their own and never on a real database or broker."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("CELLBOARD_")]:
    del os.environ[name]
os.environ.pop("DATABASE_URL", None)
os.environ.pop("CELERY_BROKER_URL", None)
os.environ["CELLBOARD_DATA"] = tempfile.mkdtemp(prefix="cellboard-tests-")
atexit.register(shutil.rmtree, os.environ["CELLBOARD_DATA"])

from leaderboard.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
