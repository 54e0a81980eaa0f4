//! The loads whose endpoints have a filter, OAuth or a transformation, and what shows that it ran.

use http::HeaderMap;
use serde_json::json;
use surehook_testkit::Client;

use crate::load::Load;
use crate::oauth::TOKEN_PATH;

const SCRIPT: &str = "function handler(webhook) {
    webhook.payload = { type: webhook.eventType, data: webhook.payload };
    return webhook;
}";

/// Sets up the endpoint at this path of the API. Its receiver is at `url`, and gives out tokens too.
pub async fn turn_on(api: &Client, load: Load, endpoint: &str, url: &str) {
    match load {
        Load::SlowReceivers => {
            api.patch(endpoint, json!({"maxConcurrency": load.concurrency()})).await.expect(200);
        }
        Load::Filter => {
            let either = json!([{"amount": {"$gt": 1_000}}, {"at": {"$startsWith": "0"}}]);
            api.patch(endpoint, json!({"filter": {"payload": {"$or": either}}})).await.expect(200);
        }
        Load::Oauth => {
            let settings = json!({
                "grantType": "clientCredentials",
                "authMethod": "clientSecretBasic",
                "clientId": "bench",
                "clientSecret": "a-client-secret",
                "tokenUrl": format!("{url}{TOKEN_PATH}"),
            });
            api.put(&format!("{endpoint}/oauth"), settings).await.expect(204);
        }
        Load::Transformation => {
            let settings = json!({"code": SCRIPT, "enabled": true});
            api.patch(&format!("{endpoint}/transformation"), settings).await.expect(204);
        }
        _ => {}
    }
}

pub fn is_transformed(_: &HeaderMap, body: &[u8]) -> bool {
    body.starts_with(br#"{"type":"order.paid","data":{"#)
}
