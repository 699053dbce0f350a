from django import template

from studyplatform.studies.wording import render_markdown

register = template.Library()
register.filter("markdown", render_markdown)
