"""The file's sections. Each is applied after those above it, so it may refer to them by name."""

from config.configuration.section import Section
from config.configuration.sections.assets import Assets
from config.configuration.sections.channels import Channels
from config.configuration.sections.escalation import Policies
from config.configuration.sections.mutes import Mutes
from config.configuration.sections.quiet_hours import QuietHoursSection
from config.configuration.sections.rules import Rules
from config.configuration.sections.services import Services
from config.configuration.sections.smart_alerts import SmartAlerts
from config.configuration.sections.sources import Sources
from config.configuration.sections.teams import Teams
from config.configuration.sections.templates import Templates
from config.configuration.sections.users import Users
from config.configuration.sections.workflows import Workflows

SECTIONS: list[Section] = [
    QuietHoursSection(),
    Users(),
    Channels(),
    Mutes(),
    Sources(),
    SmartAlerts(),
    Teams(),
    Policies(),
    Workflows(),
    Services(),
    Assets(),
    Templates(),
    Rules(),
]
