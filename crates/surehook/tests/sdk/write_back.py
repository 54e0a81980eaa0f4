"""Reads every resource through the stock SDK, and writes it back with each call that can."""

from harness import SDK_VERSION, svix
from svix import models


def like(model, read):
    return model(**read.model_dump())


for read in svix.application.list().data:
    svix.application.upsert(read.id, like(models.ApplicationIn, read))
    svix.application.patch(read.id, like(models.ApplicationPatch, read))
    for endpoint in svix.endpoint.list(read.id).data:
        svix.endpoint.upsert(read.id, endpoint.id, like(models.EndpointUpsertIn, endpoint))
        svix.endpoint.patch(read.id, endpoint.id, like(models.EndpointPatch, endpoint))

for listed in svix.event_type.list().data:
    read = svix.event_type.get(listed.name)
    svix.event_type.upsert(read.name, like(models.EventTypeUpsertIn, read))
    svix.event_type.patch(read.name, like(models.EventTypePatch, read))

for read in svix.ingest.source.list().data:
    svix.ingest.source.upsert(read.id, like(models.IngestSourceIn, read))
    for endpoint in svix.ingest.endpoint.list(read.id).data:
        written = like(models.IngestEndpointUpsertIn, endpoint)
        svix.ingest.endpoint.upsert(read.id, endpoint.id, written)

notices = svix.operational_webhook.endpoint
for read in notices.list().data:
    notices.upsert(read.id, like(models.OperationalWebhookEndpointUpsertIn, read))

print(f"Done with {SDK_VERSION}.")
