"""The file's sections. Each is applied after those above it, so it may refer to them by name."""

from config.file.section import Section
from config.file.sections.assets import Assets
from config.file.sections.channels import Channels
from config.file.sections.escalation import Policies
from config.file.sections.mutes import Mutes
from config.file.sections.quiet_hours import QuietHoursSection
from config.file.sections.rotations import Rotations
from config.file.sections.rules import Rules
from config.file.sections.services import Services
from config.file.sections.smart_alerts import SmartAlerts
from config.file.sections.sources import Sources
from config.file.sections.teams import Teams
from config.file.sections.templates import Templates
from config.file.sections.users import Users
from config.file.sections.weekly_reports import WeeklyReports
from config.file.sections.workflows import Workflows

SECTIONS: list[Section] = [
    QuietHoursSection(),
    Channels(),
    Users(),
    Mutes(),
    Sources(),
    SmartAlerts(),
    Rotations(),
    Teams(),
    Policies(),
    Workflows(),
    Services(),
    Assets(),
    Templates(),
    Rules(),
    WeeklyReports(),
]
