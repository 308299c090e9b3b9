"""What Slack posts when a button is pressed, signed by its own SDK."""

import json
from urllib.parse import urlencode

from slack_sdk.signature import SignatureVerifier


def signed_press(action, secret, signed_at, member, at, conversation="C1"):
    payload = {
        "type": "block_actions",
        "user": {"id": member, "username": "ana", "name": "ana", "team_id": "T1"},
        "api_app_id": "A1",
        "container": {"type": "message", "message_ts": "1.000100", "channel_id": conversation},
        "team": {"id": "T1", "domain": "acme"},
        "enterprise": None,
        "is_enterprise_install": False,
        "channel": {"id": conversation, "name": "data"},
        "message": {"type": "message", "ts": "1.000100", "thread_ts": "1.000100"},
        "actions": [action | {"block_id": "=qXel", "action_ts": f"{at:.6f}"}],
    }
    body, timestamp = urlencode({"payload": json.dumps(payload)}), str(int(signed_at))
    headers = {
        "X-Slack-Request-Timestamp": timestamp,
        "X-Slack-Signature": SignatureVerifier(secret).generate_signature(timestamp=timestamp, body=body),
    }
    return body, headers
