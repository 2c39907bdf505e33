"""shop.py ROUNDS: a Django application on SQLite, called as a WSGI server would. Prints seconds."""
import io
from typing import Any

import django  # type: ignore[import]
from django.conf import settings  # type: ignore[import]
from rounds import run_rounds  # type: ignore[import]

PAGE = """<h1>{{ title|title }}</h1>{% for user in users %}<li class="{% cycle 'a' 'b' %}">
{{ user.username|capfirst }} {{ user.email|urlize }} {{ user.date_joined|date }}</li>{% endfor %}"""

settings.configure(
    SECRET_KEY="none", ALLOWED_HOSTS=["shop"], ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware",
                "django.middleware.gzip.GZipMiddleware",
                "django.middleware.common.CommonMiddleware"])
django.setup()

from django import forms, http, template, urls  # noqa: E402
from django.contrib.auth.models import User  # type: ignore[import]  # noqa: E402
from django.core import management, wsgi  # type: ignore[import]  # noqa: E402

TEMPLATE = template.Engine().from_string(PAGE)
UserForm = forms.modelform_factory(User, fields=["username", "email", "first_name"])


def list_users(request: Any) -> Any:
    users = User.objects.order_by("-username")[:10]
    return http.HttpResponse(TEMPLATE.render(template.Context({"title": "all", "users": users})))


def search(request: Any) -> Any:
    found = User.objects.filter(email__contains=request.GET["name"], is_active=True)
    return http.JsonResponse({"count": found.count(), "users": list(found.values()[:20])})


def check_form(request: Any) -> Any:
    form = UserForm({"username": request.GET["name"], "email": "nobody"})
    return http.HttpResponse(form.errors.as_json())


urlpatterns = [urls.path(view.__name__, view) for view in (list_users, search, check_form)]


def serve(number: int) -> None:
    for route in urlpatterns:
        response = application({"REQUEST_METHOD": "GET", "PATH_INFO": f"/{route.pattern}",
                                "QUERY_STRING": f"name={number % 20}", "HTTP_HOST": "shop",
                                "HTTP_ACCEPT_ENCODING": "gzip", "wsgi.input": io.BytesIO()},
                               lambda status, headers: None)
        assert response.status_code == 200


management.call_command("migrate", verbosity=0)
User.objects.bulk_create(User(username=f"user{i}", email=f"{i}@shop.test") for i in range(200))
application = wsgi.get_wsgi_application()
run_rounds(serve)
