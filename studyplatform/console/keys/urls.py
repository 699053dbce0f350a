from django.urls import path

from studyplatform.console.keys import views

urlpatterns = [
    path("", views.key_list, name="keys"),
    path("<int:pk>/", views.key_detail, name="key"),
    path("<int:pk>/revoke/", views.revoke, name="revoke_key"),
]
