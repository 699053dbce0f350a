from django.urls import path

from studyplatform.console.views import keys

urlpatterns = [
    path("", keys.key_list, name="keys"),
    path("<int:pk>/", keys.key_detail, name="key"),
    path("<int:pk>/revoke/", keys.revoke, name="revoke_key"),
]
