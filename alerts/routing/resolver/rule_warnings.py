"""What a rule may say, but its author may not have meant."""

from alerts.routing.resolver.audience import Audience
from alerts.routing.rules import wording
from alerts.routing.rules.editing import RuleFault
from alerts.routing.rules.spec import Parts
from alerts.routing.rules.vocabulary import OF_ASSETS, ROLES, SOURCES, TRIGGERS


def warnings_on(parts: Parts, audience: Audience) -> list[RuleFault]:
    """Each path is one of the rule's four lists."""
    found = []
    if not parts.filters:
        found.append(("filters", f"With no filter, everything matches: any {wording.sources(parts)}."))
    for source in parts.sources if parts.triggers else ():
        if not any(source in TRIGGERS[trigger.on].sources for trigger in parts.triggers):
            found.append(
                ("triggers", f"No trigger applies to {SOURCES[source]}, so that source never fires.")
            )
    if not parts.destinations:
        found.append(("destinations", "Without a destination, this rule raises no alert."))
    by_mail = False
    for destination in parts.destinations:
        if destination.internal in OF_ASSETS:
            by_mail |= destination.internal in ROLES
            continue
        reach = audience.reach(destination)
        by_mail |= any(recipient.channel.built_in for recipient in reach.recipients)
        found += [("destinations", f"{one.sentence}.") for one in reach.passed_over]
        if reach.recipients and not (channel := reach.recipients[0].channel).active:
            found.append(("destinations", f'The channel "{channel}" is inactive, so it never sends.'))
        if destination.downstream:
            found.append(("destinations", f"{wording.destination(destination)} are the same downstream."))
    if by_mail and not audience.configuration.has_mail_server:
        found.append(
            ("destinations", "People are reached by email, and no mail server is set up: set EMAIL_URL.")
        )
    return [RuleFault((key,), message) for key, message in found]
