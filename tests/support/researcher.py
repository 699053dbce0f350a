"""A member of staff at a real server, over HTTP."""

import io
import zipfile

import requests

from tests.support.staff import PASSWORD, url


class Researcher:
    def __init__(self, base_url, username):
        self.base_url = base_url
        self._session = requests.Session()
        self._session.trust_env = False
        self.get(url("login"))
        self.post(url("login"), username=username, password=PASSWORD)

    def get(self, path):
        answer = self._session.get(self.base_url + path, timeout=120)
        assert answer.status_code == 200
        return answer

    def post(self, path, files=None, **form):
        """Returns the path to which it is sent on."""
        form["csrfmiddlewaretoken"] = self._session.cookies["csrftoken"]
        answer = self._session.post(
            self.base_url + path, form, files=files, allow_redirects=False, timeout=120
        )
        assert answer.status_code == 302, answer.text
        return answer.headers["Location"]

    def ask_for_export(self, slug):
        self.post(url("exports", slug), audience="team", rule="upper_median")

    def download(self, slug, number):
        content = self.get(url("download_export", slug, number)).content
        archive = zipfile.ZipFile(io.BytesIO(content))
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
