from django import template

from alerts.web.pings.address import ping_url

register = template.Library()
register.filter("ping_url", ping_url)
