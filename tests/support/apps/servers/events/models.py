from django.db import models
from wagtail.fields import RichTextField
from wagtail.models import Page


class EventPage(Page):
    date = models.DateField("Event date")
    body = RichTextField(blank=True)

    content_panels = (*Page.content_panels, "date", "body")
