"""The Django settings that are the same in every install. `deployment` has the others."""

import django_stubs_ext
from django.utils.csp import CSP

from differentia.settings.deployment import *  # noqa: F403

# Lets base classes such as `ModelForm[User]` be evaluated.
django_stubs_ext.monkeypatch()

INSTALLED_APPS = [
    "differentia.site",
    "annotation.studies",
    "annotation.labelling",
    "annotation.explanations",
    "annotation.pool",
    "annotation.voting",
    "annotation.label_studio",
    "annotation.training",
    "annotation.registry",
    "annotation.jobs",
    "annotation.notifications",
    "annotation.accounts",
    "annotation.ui",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "differentia.stack.probes.ProbeMiddleware",
    "differentia.stack.requests.RequestMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "annotation.accounts.request_limits.RequestLimitsMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "annotation.accounts.access.RoleMiddleware",
    "differentia.site.submissions.SubmissionMiddleware",
    "annotation.ui.errors.ErrorPageMiddleware",
    "axes.middleware.AxesMiddleware",
]
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}

ROOT_URLCONF = "differentia.urls"
WSGI_APPLICATION = "differentia.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False
LANGUAGE_CODE = "en-gb"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "annotation.ui.templatetags.ui",
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "annotation.accounts.navigation.get_menu_context",
            ],
        },
    }
]
FORM_RENDERER = "annotation.ui.forms.Renderer"

# Served directly from the packages, so that no install needs a collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "accounts:sign_in"
# Browsers share cookies between the ports of a host, and a local Label Studio uses Django's default names.
SESSION_COOKIE_NAME = "differentia_session"
CSRF_COOKIE_NAME = "differentia_csrf"
CSRF_FAILURE_VIEW = "annotation.ui.errors.handle_csrf_failure"

AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_USERNAME_CALLABLE = "annotation.accounts.throttling.get_attempted_username"
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "annotation.accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": [
        "annotation.accounts.access.RolePermission",
        "differentia.site.api_validation.RequestValidation",
    ],
    "DEFAULT_THROTTLE_CLASSES": ["annotation.accounts.throttling.ApiThrottle"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "annotation.ui.pagination.ApiPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "annotation.ui.errors.handle_api_error",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
    # The exports use `?format=` themselves.
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Differentia",
    "DESCRIPTION": "Says in plain words how two sets of texts differ, and learns from people's votes.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    # Without the default hook, choices stay inline: many resources have a `status` or `kind` of their own.
    "POSTPROCESSING_HOOKS": ["differentia.site.api_schema.add_precondition_field"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
