from django.urls import URLPattern

in_a_study: list[URLPattern] = []
