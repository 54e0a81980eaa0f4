use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use surehook_core::access::visibility::Viewer;
use surehook_core::model::endpoint::{
    AuthMethod, Destination, Endpoint, EndpointSettings, GrantType, Headers, MASK, OAuth,
    without_secrets,
};
use surehook_store::{Error, ReadTx, Ref, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::signing::{Scheme, Secret};
use surehook_types::time::{DAY, Timestamp};

use super::form::{Form, keep_secret, nothing_to_keep};
use super::{ApplyIn, Declarable, Kind, NEEDS_OWNER, Settings, keeps_former_id};
use crate::api::access::RequestState;
use crate::api::endpoints::authentication::{CaIn, MtlsIn};
use crate::api::endpoints::credentials::choose_secret;
use crate::api::endpoints::extra_signature;
use crate::api::endpoints::settings::{CredentialsIn, EndpointIn};
use crate::api::endpoints::transformation::TransformationPatch;
use crate::api::http::{Field, Fields, Result, within};
use crate::egress::{Authorities, Identity};

/// The settings that have routes of their own, each as the body of that route.
#[derive(Deserialize)]
struct Parts {
    transformation: Option<Fields>,
    oauth: Option<Fields>,
    mtls: Option<MtlsIn>,
    ca: Option<CaIn>,
}

#[async_trait]
impl Declarable for Endpoint {
    fn id(&self) -> String {
        self.id.to_string()
    }

    fn form(&self) -> Form {
        let Self { settings, credentials, .. } = self;
        // A 410 is no setting, so an export does not have it.
        let defaults =
            EndpointSettings { disabled: self.gone, ..EndpointSettings::new(settings.url.clone()) };
        let mut form = Form::new(settings, defaults, "url");
        form.shown["wildcardFlags"] = Value::Null;
        form.shown["url"] = exported_url(self).into();
        let whole_url = json!([settings.url, credentials.basic_auth()]);
        form.secrets.insert("url".into(), whole_url.to_string());
        form.secrets.insert("secret".into(), credentials.secret.base64());
        if credentials.secret.scheme() == Scheme::Ed25519 {
            form.shown["signatureScheme"] = "ed25519".into();
        }

        for name in credentials.withheld_headers() {
            form.shown["headers"][name] = MASK.into();
        }
        for (name, value) in credentials.headers().iter() {
            form.shown["headers"][name] = shown_value(name, value).into();
            form.secrets.insert(format!("headers.{name}"), value.to_owned());
        }
        if let Some(extra) = &credentials.extra_signature {
            form.shown["extraSignature"] = json!(extra.scheme);
            form.shown["extraSignature"]["secret"] = MASK.into();
            form.secrets.insert("extraSignature.secret".into(), extra.secret.clone());
        }
        if let Some(script) = &credentials.transformation {
            let code = Some(&script.code).filter(|code| !code.is_empty());
            form.shown["transformation"] = json!({"code": code, "enabled": script.enabled});
            for (name, value) in &script.variables {
                form.shown["transformation"]["variables"][name] = shown_value(name, value).into();
                form.secrets.insert(format!("transformation.variables.{name}"), value.clone());
            }
        }
        add_authentication(self, &mut form);
        form
    }

    async fn find(tx: &ReadTx, request: &ApplyIn) -> Result<Option<Self>> {
        let Some(id) = request.id()? else { return Ok(None) };
        Ok(Some(tx.endpoints().get(owner(request)?, &Ref::Id(id)).await?))
    }

    fn declare(
        api: &RequestState,
        request: &ApplyIn,
        present: Option<&Self>,
    ) -> Result<Self, Invalid> {
        let now = api.store.clock().now();
        // The owner of a new one may not exist yet either.
        let stand_in = match request.kind {
            Kind::SourceEndpoint => AppId::first_at(now).for_source(),
            _ => AppId::first_at(now),
        };
        let owner = match owner(request) {
            Err(_) if request.dry_run && request.owner_id.is_none() => stand_in,
            owner => owner?,
        };
        declare(api, &request.settings, present, (owner, EndpointId::first_at(now)), now)
    }

    async fn check(&self, api: &RequestState, present: Option<&Self>) -> Result<()> {
        let code = |it: &Self| it.credentials.transformation.as_ref().map(|it| it.code.clone());
        let Some(code) = code(self).filter(|new| present.and_then(code).as_ref() != Some(new))
        else {
            return Ok(());
        };
        api.check_code(self, Some(&code)).await.map_err(|error| match error {
            Error::Invalid(invalid) => within("transformation", invalid).into(),
            other => other.into(),
        })
    }

    async fn clash(&self, tx: &ReadTx) -> Result<Option<Invalid>> {
        Ok(tx.endpoints().clash(self).await?)
    }

    async fn save(api: &RequestState, tx: &WriteTx, request: &ApplyIn) -> Result<Self> {
        let owner = owner(request)?;
        let saved = match request.id()? {
            Some(id) => {
                let edit = |endpoint: &mut Self| {
                    let present = Some(&*endpoint);
                    *endpoint = declare(api, &request.settings, present, (owner, id), tx.now())?;
                    Ok(())
                };
                tx.endpoints().update(owner, id, edit).await?
            }
            None => {
                let mut new =
                    declare(api, &request.settings, None, (owner, tx.new_id()), tx.now())?;
                tx.endpoints().create(&mut new).await?;
                new
            }
        };
        tx.routes().expect_filter_of(&saved).await?;
        Ok(saved)
    }
}

fn owner(request: &ApplyIn) -> Result<AppId, Invalid> {
    request.kind.owner_id(request.owner_id).ok_or_else(|| Invalid::new("ownerId", NEEDS_OWNER))
}

fn exported_url(endpoint: &Endpoint) -> String {
    let url = &endpoint.settings.url;
    if url.web().is_some() { without_secrets(url.shown()) } else { url.shown().to_owned() }
}

/// A header's or a variable's value, unless it is a secret.
fn shown_value<'a>(name: &str, value: &'a str) -> &'a str {
    let has_login = value.parse::<Destination>().is_ok_and(|url| url.shown() != value);
    let is_secret_url = value.contains("://") && (has_login || without_secrets(value) != value);
    if Headers::is_sensitive(name) || is_secret_url { MASK } else { value }
}

/// An empty list is written as an absent one is.
fn oauth_json(mut oauth: OAuth) -> Value {
    oauth.scopes.take_if(|scopes| scopes.is_empty());
    oauth.extra_params.take_if(|params| params.is_empty());
    json!(oauth)
}

fn shown_oauth(oauth: &OAuth) -> Value {
    oauth_json(Viewer::Operator.oauth(OAuth { client_secret: MASK.into(), ..oauth.clone() }))
}

/// To give a withheld credential again is a change, even if it is the same one.
fn add_authentication(endpoint: &Endpoint, form: &mut Form) {
    let authentication = &endpoint.credentials.authentication;
    if let Some(oauth) = authentication.oauth.as_ref().map(|bound| bound.stored()) {
        form.shown["oauth"] = shown_oauth(oauth);
        form.defaults["oauth"] =
            json!({"grantType": GrantType::default(), "authMethod": AuthMethod::default()});
        let secret = json!([oauth.client_secret, endpoint.oauth().is_some()]);
        form.secrets.insert("oauth.clientSecret".into(), secret.to_string());
        for (name, value) in oauth.params() {
            form.secrets.insert(format!("oauth.extraParams.{name}"), value.clone());
        }
    }
    if let Some(identity) = &authentication.mtls {
        form.shown["mtls"] = json!({"identity": MASK});
        let secret = json!([identity.stored(), endpoint.identity().is_some()]);
        form.secrets.insert("mtls.identity".into(), secret.to_string());
    }
    if let Some(cert) = &authentication.ca {
        form.shown["ca"] = json!({"cert": cert});
    }
}

/// `ids` are the owner's and the endpoint's, for a new one.
fn declare(
    api: &RequestState,
    given: &Settings,
    present: Option<&Endpoint>,
    (owner, id): (AppId, EndpointId),
    now: Timestamp,
) -> Result<Endpoint, Invalid> {
    let mut given = given.clone();
    keep_url(&mut given, present)?;
    keep_secret(&mut given, "secret", present.is_some())?;
    let has_extra = present.is_some_and(|it| it.credentials.extra_signature.is_some());
    keep_secret(&mut given, "extraSignature.secret", has_extra)?;
    let says_if_disabled = given.get("disabled").is_some_and(|value| !value.is_null());
    let keeps_former_id = keeps_former_id(&given);

    let mut fields = Fields::from(given);
    let parts: Parts = fields.take()?;
    let EndpointIn { settings: mut patch, credentials } = fields.read()?;
    let CredentialsIn { secret, signature_scheme, headers } = credentials;
    let extra = std::mem::take(&mut patch.extra_signature);
    let mut settings = patch.create(None)?;
    if keeps_former_id {
        settings.former_id = present.and_then(|present| present.settings.former_id.clone());
    }
    let subscription = present.map(|present| present.settings.subscription());
    settings.wildcard_flags =
        api.viewer.subscribe(&mut settings.event_types, subscription.as_ref())?;

    let mut endpoint = match present {
        Some(present) => {
            // A receiver's 410 holds until the file says otherwise, or names another URL.
            let has_same_url = settings.url.shown() == present.settings.url.shown();
            settings.disabled |= present.gone && has_same_url && !says_if_disabled;
            let mut endpoint = present.clone();
            endpoint.configure(settings, now)?;
            set_secret(&mut endpoint, secret, signature_scheme, now)?;
            endpoint
        }
        None => Endpoint::new(
            id,
            owner,
            settings,
            choose_secret(secret, signature_scheme, Scheme::Hmac)?,
        )?,
    };
    if present.is_none_or(|present| !endpoint.has_url_of(present)) {
        api.check_url(owner, &endpoint.settings)?;
    }

    set_headers(&mut endpoint, headers.unwrap_or_default(), present)?;
    extra_signature::apply(extra.reset_if_absent().replacing(), &mut endpoint)?;
    set_transformation(&mut endpoint, parts.transformation)
        .map_err(|invalid| within("transformation", invalid))?;
    set_oauth(api, &mut endpoint, parts.oauth, present).map_err(|it| within("oauth", it))?;
    set_identity(&mut endpoint, parts.mtls, present, now).map_err(|it| within("mtls", it))?;
    set_authorities(&mut endpoint, parts.ca, now).map_err(|it| within("ca", it))?;

    if present.is_some_and(|it| !endpoint.has_url_of(it) || endpoint.script() != it.script()) {
        endpoint.ask_for_retry(api.least_retry_interval(), now);
    }
    Ok(endpoint)
}

/// A URL as an export has it stands for the present one.
fn keep_url(given: &mut Settings, present: Option<&Endpoint>) -> Result<(), Invalid> {
    let Some(Value::String(url)) = given.get_mut("url") else { return Ok(()) };
    match present {
        Some(present) if *url == exported_url(present) => {
            *url = present.settings.url.shown().to_owned();
        }
        // `Endpoint::configure` sees to a login.
        _ if url.replacen("://***@", "://", 1).contains(MASK) => {
            return Err(nothing_to_keep("url"));
        }
        _ => {}
    }
    Ok(())
}

fn for_another_origin(field: &str) -> Invalid {
    Invalid::new(field, "must be given again, as in ${NAME}, because the URL has another origin")
}

/// A secret that is not given stays. The one before a new one signs for another day.
fn set_secret(
    endpoint: &mut Endpoint,
    given: Option<Secret>,
    scheme: Option<Scheme>,
    now: Timestamp,
) -> Result<(), Invalid> {
    let present = endpoint.credentials.secret.clone();
    if given.is_none() && scheme.is_none_or(|scheme| scheme == present.scheme()) {
        return Ok(());
    }
    let secret = choose_secret(given, scheme, present.scheme())?;
    if (secret.scheme(), secret.bytes()) == (present.scheme(), present.bytes()) {
        return Ok(());
    }
    let rotated = endpoint.credentials.rotate(secret, DAY, now);
    rotated.map_err(|_| Invalid::new("secret", "cannot change while 9 earlier secrets still sign"))
}

fn set_headers(
    endpoint: &mut Endpoint,
    given: BTreeMap<String, String>,
    present: Option<&Endpoint>,
) -> Result<(), Invalid> {
    let credentials = &mut endpoint.credentials;
    let sent = credentials.headers().iter().map(|(name, _)| name);
    let held: Vec<_> = sent.chain(credentials.withheld_headers()).map(String::from).collect();
    for name in &held {
        if !given.keys().any(|given| given.eq_ignore_ascii_case(name)) {
            credentials.remove_header(name);
        }
    }
    for (name, value) in &given {
        let is_it = |other: &str| other.eq_ignore_ascii_case(name);
        let was_withheld = present.is_some_and(|it| it.credentials.withheld_headers().any(is_it));
        if value != MASK {
            credentials.set_header(name, value)?;
        } else if !held.iter().any(|held| is_it(held)) {
            return Err(nothing_to_keep(&format!("headers.{name}")));
        } else if credentials.withheld_headers().any(is_it) && !was_withheld {
            return Err(for_another_origin(&format!("headers.{name}")));
        }
    }
    Ok(())
}

/// A transformation in a file is enabled unless it says otherwise.
fn set_transformation(endpoint: &mut Endpoint, given: Option<Fields>) -> Result<(), Invalid> {
    let Some(given) = given else {
        endpoint.credentials.transformation = None;
        return Ok(());
    };
    let TransformationPatch { code, enabled, variables } = given.read()?;
    let whole = TransformationPatch {
        code: code.reset_if_absent(),
        enabled: Field::Given(enabled.defaulted(true, true)),
        variables: variables.reset_if_absent(),
    };
    whole.apply(endpoint)
}

fn set_oauth(
    api: &RequestState,
    endpoint: &mut Endpoint,
    given: Option<Fields>,
    present: Option<&Endpoint>,
) -> Result<(), Invalid> {
    let Some(oauth) = given.map(Fields::read::<OAuth>).transpose()? else {
        endpoint.credentials.authentication.oauth = None;
        return Ok(());
    };
    if oauth.client_secret != MASK {
        let token_url = Destination::Web(oauth.token_url.clone());
        endpoint.set_oauth(oauth)?;
        let checked = api.destinations.check(endpoint.app_id, &token_url);
        return checked.map_err(|refusal| Invalid::new("tokenUrl", refusal));
    }

    let held = endpoint.credentials.authentication.oauth.as_ref();
    let held = held.ok_or_else(|| nothing_to_keep("clientSecret"))?.stored();
    if oauth_json(oauth) != shown_oauth(held) {
        let problem = "must be given again, as in ${NAME}, with any change to the OAuth client";
        return Err(Invalid::new("clientSecret", problem));
    }
    if endpoint.oauth().is_none() && present.is_some_and(|present| present.oauth().is_some()) {
        return Err(for_another_origin("clientSecret"));
    }
    Ok(())
}

fn set_identity(
    endpoint: &mut Endpoint,
    given: Option<MtlsIn>,
    present: Option<&Endpoint>,
    now: Timestamp,
) -> Result<(), Invalid> {
    let Some(MtlsIn { identity }) = given else {
        endpoint.credentials.authentication.mtls = None;
        return Ok(());
    };
    if identity != MASK {
        let pem = Identity::check(&identity, now).map_err(|it| Invalid::new("identity", it))?;
        return endpoint.set_identity(pem);
    }
    if endpoint.credentials.authentication.mtls.is_none() {
        return Err(nothing_to_keep("identity"));
    }
    if endpoint.identity().is_none() && present.is_some_and(|it| it.identity().is_some()) {
        return Err(for_another_origin("identity"));
    }
    Ok(())
}

/// Those that it has are not checked again, since they may have expired meanwhile.
fn set_authorities(
    endpoint: &mut Endpoint,
    given: Option<CaIn>,
    now: Timestamp,
) -> Result<(), Invalid> {
    let pem = given.and_then(|given| given.cert);
    if pem.as_deref() == endpoint.credentials.authentication.ca.as_deref() {
        return Ok(());
    }
    let pem = pem.map(|pem| Authorities::check(&pem, now)).transpose();
    endpoint.set_authorities(pem.map_err(|problem| Invalid::new("cert", problem))?)
}
