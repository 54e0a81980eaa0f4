"""Calls every route that Surehook shares with Svix, through the stock SDK."""

import json
import os
from datetime import UTC, datetime, timedelta

from harness import EVENT_TYPES, IS_1X, SDK_VERSION, Receiver, eventually, svix
from svix import api, models
from svix.api.message import message_in_raw
from svix.exceptions import HttpError, HTTPValidationError
from svix.webhooks import Webhook

APP = "shop"
SINCE = datetime.now(UTC) - timedelta(hours=1)
SECRET = "whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4OTAxMjM0"


def refusal(call, *arguments):
    try:
        call(*arguments)
    except (HttpError, HTTPValidationError) as error:
        return error
    raise AssertionError(f"{call.__name__} was not refused")


def finish(task):
    status = models.BackgroundTaskStatus.FINISHED
    eventually(lambda: svix.background_task.get(task.id).status == status)
    options = api.BackgroundTaskListOptions(status=status, task=task.task)
    eventually(lambda: task.id in [it.id for it in svix.background_task.list(options).data])


def applications():
    apps = svix.application
    made = apps.create(models.ApplicationIn(name="Shop", uid=APP, metadata={"a": "b"}))
    assert apps.get_or_create(models.ApplicationIn(name="Other", uid=APP)) == made == apps.get(APP)
    assert refusal(apps.create, models.ApplicationIn(name="Shop", uid=APP)).status_code == 409
    assert refusal(apps.create, models.ApplicationIn(name="")).detail[0].loc == ["body", "name"]
    assert apps.patch(APP, models.ApplicationPatch(throttle_rate=900)).metadata == {"a": "b"}
    assert apps.patch(APP, models.ApplicationPatch(throttle_rate=None)).throttle_rate is None
    assert apps.upsert("brief", models.ApplicationIn(name="Brief")).uid == "brief"
    options = api.ApplicationListOptions(limit=1, order=models.Ordering.DESCENDING)
    eventually(lambda: [it.uid for it in apps.list(options).data] == ["brief"])
    assert apps.list(api.ApplicationListOptions(exclude_apps_with_no_endpoints=True)).data == []
    apps.delete("brief")
    assert refusal(apps.get, "brief").code == "not_found"


def event_types():
    types, schemas = svix.event_type, {"1": {"type": "object", "examples": [{"n": 0}]}}
    made = types.create(models.EventTypeIn(name="order/paid", description="Paid", schemas=schemas))
    assert types.get("order/paid") == made
    assert types.patch("order/paid", models.EventTypePatch(deprecated=True)).schemas == schemas
    assert types.upsert("old", models.EventTypeUpsertIn(description="Old")).name == "old"
    types.delete("old")
    listed = types.list(api.EventTypeListOptions(include_archived=True, with_content=True)).data
    assert [(it.archived, it.schemas) for it in listed] == [(True, None), (False, schemas)]
    types.delete("old", api.EventTypeDeleteOptions(expunge=True))
    assert refusal(types.get, "old").status_code == 404


def endpoints(receiver):
    ends, url = svix.endpoint, receiver.url
    made = ends.create(APP, models.EndpointIn(url=url, uid="main", headers={"X-Old": "1"}))
    assert ends.get(APP, "main") == made
    assert ends.patch(APP, "main", models.EndpointPatch(channels=["eu"])).channels == ["eu"]
    upsert = models.EndpointUpsertIn(url=url, throttle_rate=900, **{EVENT_TYPES: ["order/paid"]})
    assert ends.upsert(APP, "main", upsert).channels is None
    assert getattr(ends.get(APP, "main"), EVENT_TYPES) == ["order/paid"]
    if IS_1X:
        assert ends.get(APP, "main").rate_limit == 900
        assert ends.patch(APP, "main", models.EndpointPatch(rate_limit=800)).throttle_rate == 800
    assert ends.upsert(APP, "brief", upsert).uid == "brief"
    ends.delete(APP, "brief")
    assert eventually(lambda: ends.list(APP).data)[0].id == made.id

    rotated = ends.rotate_secret(APP, "main", models.EndpointSecretRotateIn(key=SECRET))
    assert IS_1X or rotated.key == SECRET
    assert ends.get_secret(APP, "main").key == SECRET
    ends.set_headers(APP, "main", models.EndpointHeadersIn(headers={"X-A": "1", "X-Token": "t"}))
    patch = models.EndpointHeadersPatchIn(headers={"X-B": "2"}, delete_headers=["x-a"])
    ends.patch_headers(APP, "main", patch)
    headers = ends.get_headers(APP, "main")
    assert (headers.headers, headers.sensitive) == ({"X-B": "2"}, ["X-Token"])


def messages(receiver):
    messages = svix.message
    assert messages.precheck(APP, models.MessagePrecheckIn(event_type="order/paid")).active
    assert not messages.precheck(APP, models.MessagePrecheckIn(event_type="other")).active
    first = models.MessageIn(
        event_type="order/paid", event_id="e1", payload={"n": "é"}, channels=["eu"], tags=["t"]
    )
    made = messages.create(APP, first, api.MessageCreateOptions(with_content=True))
    request = receiver.wait_for(1)
    Webhook(SECRET).verify(request.body, request.headers)
    assert (request.id, json.loads(request.body)) == (made.id, {"n": "é"})
    assert messages.get(APP, "e1", api.MessageGetOptions(with_content=True)) == made
    assert refusal(messages.create, APP, first).status_code == 409

    messages.create(APP, message_in_raw("order/paid", "a,b\r\n", "text/csv"))
    request = receiver.wait_for(2)
    assert (request.body, request.headers["Content-Type"]) == (b"a,b\r\n", "text/csv")
    svix.endpoint.send_example(APP, "main", models.EventExampleIn(event_type="order/paid"))
    assert json.loads(receiver.wait_for(3).body) == {"n": 0}

    options = api.MessageListOptions(after=SINCE, tag="t", event_types=["order/paid", "other"])
    assert [it.id for it in eventually(lambda: messages.list(APP, options).data)] == [made.id]
    later = datetime.now(UTC) + timedelta(days=1)
    newcomer = models.MessageIn(
        event_type="t",
        payload={},
        application=models.ApplicationIn(name="New", uid="new"),
        deliver_at=later,
        payload_retention_hours=48,
    )
    assert messages.create("new", newcomer).deliver_at == later


def attempts(receiver):
    attempts, success = svix.message_attempt, models.MessageStatus.SUCCESS
    eventually(lambda: svix.endpoint.get_stats(APP, "main").success == 3)
    if not IS_1X:
        period = api.EndpointGetAttemptStatsOptions(since=SINCE, until=datetime.now(UTC))
        counts = svix.endpoint.get_attempt_stats(APP, "main", period)
        assert (counts.success, counts.fail) == (3, 0)
    options = api.MessageAttemptListByEndpointOptions(
        status=success, status_code_class=models.StatusCodeClass(200), channel="eu", with_msg=True
    )
    [attempt] = eventually(lambda: attempts.list_by_endpoint(APP, "main", options).data)
    assert attempt.msg.event_id == "e1"
    assert attempts.get(APP, "e1", attempt.id).response_status_code == 200
    assert attempts.list_attempted_destinations(APP, "e1").data[0].status == success
    eventually(lambda: len(attempts.list_attempted_messages(APP, "main").data) == 3)
    attempts.expunge_content(APP, "e1", attempt.id)

    attempts.resend(APP, "e1", "main")
    assert receiver.wait_for(4).id == attempt.msg_id
    options = api.MessageAttemptListByMsgOptions(endpoint_id="main")
    eventually(lambda: len(attempts.list_by_msg(APP, "e1", options).data) == 2)


def background_tasks():
    ends, late = svix.endpoint, Receiver()
    ends.create(APP, models.EndpointIn(url=late.url, uid="late", channels=["eu"]))
    finish(ends.replay_missing(APP, "late", models.ReplayIn(since=SINCE)))
    eventually(lambda: ends.get_stats(APP, "late").success == 1)
    finish(ends.recover(APP, "late", models.RecoverIn(since=SINCE)))
    finish(ends.bulk_replay(APP, "late", models.BulkReplayIn(since=SINCE, tag="t")))
    assert late.wait_for(2).id == svix.message.get(APP, "e1").id


def portal():
    auth, capability = svix.authentication, models.AppPortalCapability

    def enter(**access):
        token = auth.app_portal_access(APP, models.AppPortalAccessIn(**access)).token
        return api.Svix(token, api.SvixOptions(server_url=os.environ["SERVER_URL"]))

    reader = enter(read_only=True, expiry=3600, session_id="ann", feature_flags=["beta"])
    keeper = enter(capabilities=[capability.VIEW_BASE, capability.VIEW_ENDPOINT_SECRET])
    assert refusal(reader.endpoint.get_secret, APP, "late").status_code == 403
    auth.expire_all(APP, models.ApplicationTokenExpireIn(expiry=0, session_ids=["ann"]))
    assert refusal(reader.endpoint.list, APP).status_code == 401
    assert keeper.endpoint.get_secret(APP, "late").key.startswith("whsec_")
    keeper.authentication.logout()
    assert refusal(keeper.endpoint.list, APP).status_code == 401


def expunging():
    messages, content = svix.message, api.MessageListOptions(with_content=True)
    messages.expunge_content(APP, "e1")
    assert messages.get(APP, "e1", api.MessageGetOptions(with_content=True)).payload == {}
    if not IS_1X:
        ids = models.BulkExpungeContentsIn(ids=["e1", "absent"])
        results = messages.bulk_expunge_content(APP, ids).results
        assert {id: it.value for id, it in results.items()} == {
            "e1": "expunged",
            "absent": "not-found",
        }
    finish(messages.expunge_all_contents(APP))
    assert [it.payload for it in messages.list(APP, content).data] == [{}] * 3


def operational_webhooks():
    ends, operator, gone = svix.operational_webhook.endpoint, Receiver(), Receiver(lambda _: 410)
    made = ends.create(models.OperationalWebhookEndpointIn(url=operator.url, uid="ops"))
    assert [ends.get("ops")] == [made] == eventually(lambda: ends.list().data)
    types = ["endpoint.disabled"]
    upsert = models.OperationalWebhookEndpointUpsertIn(url=operator.url, **{EVENT_TYPES: types})
    assert getattr(ends.upsert("ops", upsert), EVENT_TYPES) == types
    ends.rotate_secret("ops", models.OperationalWebhookEndpointSecretIn(key=SECRET))
    assert ends.get_secret("ops").key == SECRET
    ends.set_headers("ops", models.OperationalWebhookEndpointHeadersIn(headers={"X-A": "1"}))
    assert ends.get_headers("ops").headers == {"X-A": "1"}

    endpoint = svix.endpoint.create(APP, models.EndpointIn(url=gone.url))
    svix.message.create(APP, models.MessageIn(event_type="t", payload={}))
    request = operator.wait_for(1)
    Webhook(SECRET).verify(request.body, request.headers)
    notice = json.loads(request.body)
    assert (notice["type"], notice["data"]["endpointId"]) == (types[0], endpoint.id)
    ends.delete("ops")
    assert ends.list().data == []


svix.health.get()
applications()
event_types()
receiver = Receiver()
endpoints(receiver)
messages(receiver)
attempts(receiver)
background_tasks()
portal()
expunging()
operational_webhooks()
print(f"Done with {SDK_VERSION}.")
