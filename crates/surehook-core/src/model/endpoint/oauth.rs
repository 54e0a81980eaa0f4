//! An endpoint's OAuth 2 client, and its request for a token (RFC 6749, section 4.4).

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use url::form_urlencoded::{Serializer, byte_serialize};
use utoipa::ToSchema;

use super::url_tokens::MASK;
use super::{Headers, Target};

const MAX_VALUE_BYTES: usize = 2_048;
const MAX_SCOPES: usize = 32;
const MAX_SCOPE_BYTES: usize = 256;
const MAX_PARAMS: usize = 16;
const MAX_PARAM_NAME_BYTES: usize = 256;

/// The parameters that have fields of their own.
const RESERVED_PARAMS: [&str; 4] = ["client_id", "client_secret", "grant_type", "scope"];

// It has no `Debug`, which would print the secret.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = OauthIn)]
pub struct OAuth {
    #[serde(default)]
    pub grant_type: GrantType,
    #[serde(default)]
    pub auth_method: AuthMethod,
    pub client_id: String,
    /// It is never read back.
    pub client_secret: String,
    /// It must pass the address guard, as the endpoint's own URL does.
    #[schema(value_type = String, format = "uri")]
    pub token_url: Target,
    #[schema(max_items = 32)]
    pub scopes: Option<Vec<String>>,
    /// Further fields of the token request, such as `audience`.
    pub extra_params: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum GrantType {
    #[default]
    ClientCredentials,
}

/// Whether the client's id and secret go in the token request's `Authorization` header, or in its body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum AuthMethod {
    #[default]
    ClientSecretBasic,
    ClientSecretPost,
}

impl OAuth {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        check_text("clientId", &self.client_id, MAX_VALUE_BYTES)?;
        check_text("clientSecret", &self.client_secret, MAX_VALUE_BYTES)?;
        if self.token_url.has_login() {
            let problem = "must have no login; give that as clientId and clientSecret";
            return Err(Invalid::new("tokenUrl", problem));
        }
        Invalid::unless_at_most("scopes", self.scopes().len(), MAX_SCOPES, "entries")?;
        for (index, scope) in self.scopes().iter().enumerate() {
            let field = format!("scopes[{index}]");
            check_text(&field, scope, MAX_SCOPE_BYTES)?;
            if scope.contains(' ') {
                return Err(Invalid::new(field, "must be one scope, without spaces"));
            }
        }
        Invalid::unless_at_most("extraParams", self.params().count(), MAX_PARAMS, "entries")?;
        for (name, value) in self.params() {
            check_text("extraParams", name, MAX_PARAM_NAME_BYTES)?;
            let field = format!("extraParams.{name}");
            if RESERVED_PARAMS.contains(&name.as_str()) {
                return Err(Invalid::new(field, "is set by Surehook, from a field of its own"));
            }
            check_text(&field, value, MAX_VALUE_BYTES)?;
        }
        Ok(())
    }

    pub fn scopes(&self) -> &[String] {
        self.scopes.as_deref().unwrap_or_default()
    }

    pub fn params(&self) -> impl Iterator<Item = (&String, &String)> {
        self.extra_params.iter().flatten()
    }

    /// The token request's `Authorization` header, if it has one.
    pub fn authorization(&self) -> Option<String> {
        (self.auth_method == AuthMethod::ClientSecretBasic)
            .then(|| format!("Basic {}", self.login()))
    }

    /// The token request's body.
    pub fn form(&self) -> String {
        let mut form = Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        if self.auth_method == AuthMethod::ClientSecretPost {
            form.append_pair("client_id", &self.client_id);
            form.append_pair("client_secret", &self.client_secret);
        }
        if !self.scopes().is_empty() {
            form.append_pair("scope", &self.scopes().join(" "));
        }
        form.extend_pairs(self.params()).finish()
    }

    /// Each secret, in every form that a token server could echo.
    pub(super) fn confidential(&self) -> Vec<String> {
        let params = self.params().filter(|(name, _)| Headers::is_sensitive(name));
        let secrets = params.map(|(_, value)| value).chain([&self.client_secret]);
        let forms = secrets.flat_map(|secret| [secret.clone(), form_encoded(secret)]);
        forms.chain([self.login().trim_end_matches('=').to_owned()]).collect()
    }

    /// Section 2.3.1 has both parts form-encoded before they are joined.
    fn login(&self) -> String {
        let [id, secret] = [&self.client_id, &self.client_secret].map(|part| form_encoded(part));
        BASE64_STANDARD.encode(format!("{id}:{secret}"))
    }
}

fn form_encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

/// Refuses a value that is too long, or that was pasted wrongly: empty, masked, or with a line break.
pub(super) fn check_text(field: &str, text: &str, max_bytes: usize) -> Result<(), Invalid> {
    Invalid::unless_at_most(field, text.len(), max_bytes, "bytes")?;
    let problem = match text {
        "" => "must not be empty",
        MASK => "has *** where its value should be",
        _ if text.contains(char::is_control) => {
            "must not contain line breaks or control characters"
        }
        _ => return Ok(()),
    };
    Err(Invalid::new(field, problem))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn client(mut fields: Value) -> OAuth {
        let usual =
            json!({"clientId": "a b", "clientSecret": "s:&+", "tokenUrl": "https://a.test"});
        for (name, value) in usual.as_object().unwrap() {
            fields.as_object_mut().unwrap().entry(name).or_insert(value.clone());
        }
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn the_secret_goes_in_the_header_or_in_the_body_and_is_encoded_in_both() {
        let basic = client(json!({"scopes": ["read", "a/b"], "extraParams": {"audience": "x y"}}));
        let login = BASE64_STANDARD.encode("a+b:s%3A%26%2B");
        assert_eq!(basic.authorization(), Some(format!("Basic {login}")));
        assert_eq!(basic.form(), "grant_type=client_credentials&scope=read+a%2Fb&audience=x+y");

        let post = client(json!({"authMethod": "clientSecretPost"}));
        assert_eq!(post.authorization(), None);
        assert!(post.form().ends_with("&client_id=a+b&client_secret=s%3A%26%2B"));
    }

    #[test]
    fn each_limit_holds_at_its_edge() {
        let params = |count| BTreeMap::from_iter((0..count).map(|n| (format!("p{n}"), "v")));
        for over in [0, 1] {
            for (field, value) in [
                ("clientId", json!("a".repeat(2_048 + over))),
                ("clientSecret", json!("a".repeat(2_048 + over))),
                ("scopes", json!(vec!["a"; 32 + over])),
                ("scopes", json!(["a".repeat(256 + over)])),
                ("extraParams", json!(params(16 + over))),
                ("extraParams", json!({"a".repeat(256 + over): "v"})),
                ("extraParams", json!({"a": "v".repeat(2_048 + over)})),
            ] {
                let refusal = client(json!({field: value})).check().err();
                assert_eq!(refusal.is_some_and(|it| it.field.starts_with(field)), over == 1);
            }
        }
    }
}
