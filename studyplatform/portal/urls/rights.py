from django.urls import path

from studyplatform.portal.views import rights

urlpatterns = [
    path("my-data/<slug:rights_token>/", rights.my_data, name="my_data"),
    path("my-data/<slug:rights_token>/download/", rights.download, name="my_data_download"),
    path("my-data/<slug:rights_token>/release/", rights.release, name="my_data_release"),
    path("my-data/<slug:rights_token>/withdraw/", rights.withdraw, name="my_data_withdraw"),
    path("my-data/<slug:rights_token>/erase/", rights.erase, name="my_data_erase"),
]
