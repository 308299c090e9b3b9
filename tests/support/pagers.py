"""What a pager makes of the events that it gets."""


def pages_in(events):
    """The events that page, and the state of each key that stays open.

    As at PagerDuty, only a trigger on a key that is not open pages, and an unknown key is ignored.
    """
    states, pages = {}, []
    for event in events:
        key, action = event["dedup_key"], event["event_action"]
        if action == "trigger" and key not in states:
            states[key] = "triggered"
            pages.append(event)
        elif action == "acknowledge" and key in states:
            states[key] = "acknowledged"
        elif action == "resolve":
            states.pop(key, None)
    return pages, list(states.values())
