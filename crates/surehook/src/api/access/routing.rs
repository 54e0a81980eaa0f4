//! A router that takes only handlers which say who may call them, and puts each in the OpenAPI
//! document.

use std::sync::Arc;

use axum::extract::Request;
use axum::handler::Handler;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Router};
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use surehook_types::id::OwnerKind;
use utoipa::__dev::{SchemaReferences, Tags};
use utoipa::openapi::path::{HttpMethod, Operation, Paths};
use utoipa::openapi::{OpenApi, RefOr, Schema};
use utoipa_axum::PathItemExt;
use utoipa_axum::router::OpenApiRouter;

use super::authenticate::authenticate;
use super::guard::Guard;
use super::principal::Permission;
use crate::api::state::Api;

/// The field of an OpenAPI operation that says who may call it. A public one has none.
pub const ACCESS_EXTENSION: &str = "x-access";

/// The field that lists the scopes of the operator's tokens that may.
const SCOPES_EXTENSION: &str = "x-scopes";

/// Makes [`Routes`] of handlers that have a `#[utoipa::path]`.
macro_rules! routes {
    ($($handler:ident),+ $(,)?) => {
        pastey::paste! {
            $crate::api::access::Routes::default()
                $(.documented::<[<__path_ $handler>], _, _>($handler))+
        }
    };
}
pub(crate) use routes;

/// A handler's arguments as axum lists them: a marker of its own, and then their types.
#[diagnostic::on_unimplemented(
    message = "this handler does not say who may call it",
    note = "make its first argument `Authorized<to::…>`, or `Public`"
)]
pub trait Arguments {
    type First: Guard;
}

macro_rules! arguments {
    ($(($($other:ident),*))*) => {$(
        impl<Marker, G: Guard, $($other),*> Arguments for (Marker, G, $($other),*) {
            type First = G;
        }
    )*};
}

arguments!(()(A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F));

type Answer = BoxFuture<'static, Response>;

/// A handler with its type hidden, so that axum's services are compiled once and not for each route.
#[derive(Clone)]
struct AnyHandler(Arc<dyn Fn(Request, Arc<Api>) -> Answer + Send + Sync>);

impl Handler<(), Arc<Api>> for AnyHandler {
    type Future = Answer;

    fn call(self, request: Request, api: Arc<Api>) -> Answer {
        (self.0)(request, api)
    }
}

type Schemas = Vec<(String, RefOr<Schema>)>;

/// What `#[utoipa::path]` says of a handler, and who may call it.
struct RouteFacts {
    path: fn() -> String,
    methods: fn() -> Vec<HttpMethod>,
    operation: fn() -> Operation,
    tags: fn() -> Vec<&'static str>,
    add_schemas: fn(&mut Schemas),
    permission: Option<Permission>,
}

impl RouteFacts {
    fn describe(self) -> (Schemas, Paths) {
        let mut operation = (self.operation)();
        operation.tags = Some((self.tags)().into_iter().map(String::from).collect());
        let mut paths = Paths::new();
        paths.add_path_operation((self.path)(), (self.methods)(), operation);
        if let Some(permission) = self.permission {
            extend(&mut paths, ACCESS_EXTENSION, &json!(permission.documented()));
            extend(&mut paths, SCOPES_EXTENSION, &json!(permission.scopes()));
        }
        let mut schemas = Schemas::new();
        (self.add_schemas)(&mut schemas);
        (schemas, paths)
    }
}

pub struct Routes {
    router: Router<Arc<Api>>,
    describe: Box<dyn FnOnce() -> Described + Send>,
}

type Described = OpenApiRouter<Arc<Api>>;

/// Builds the routes' part of the OpenAPI document. That takes time and memory, so it waits until
/// someone asks for the document.
pub type Description = Box<dyn FnOnce() -> OpenApi + Send>;

impl Default for Routes {
    fn default() -> Self {
        Self { router: Router::new(), describe: Box::new(Described::default) }
    }
}

impl Routes {
    /// For [`routes`]. `P` is what `#[utoipa::path]` makes of the handler.
    pub fn documented<P, H, T>(self, handler: H) -> Self
    where
        P: utoipa::Path + Tags<'static> + SchemaReferences,
        H: Handler<T, Arc<Api>, Future = Answer>,
        T: Arguments + 'static,
    {
        let facts = RouteFacts {
            path: P::path,
            methods: P::methods,
            operation: P::operation,
            tags: P::tags,
            add_schemas: P::schemas,
            permission: <T::First as Guard>::PERMISSION,
        };
        self.add(
            facts,
            AnyHandler(Arc::new(move |request, api| handler.clone().call(request, api))),
        )
    }

    fn add(self, facts: RouteFacts, handler: AnyHandler) -> Self {
        let methods = (facts.methods)().into_iter().map(|method| method.to_method_filter());
        let methods = methods.reduce(MethodFilter::or).expect("a route has a method");
        let router = self.router.route(&(facts.path)(), on(methods, handler));
        let describe = move || {
            let (schemas, paths) = facts.describe();
            (self.describe)().routes((schemas, paths, MethodRouter::new()))
        };
        Self { router, describe: Box::new(describe) }
    }

    pub fn merge(self, other: Self) -> Self {
        let describe = move || (self.describe)().merge((other.describe)());
        Self { router: self.router.merge(other.router), describe: Box::new(describe) }
    }

    pub fn nest(self, prefix: &'static str, inner: Self) -> Self {
        let describe = move || (self.describe)().nest(prefix, (inner.describe)());
        Self { router: self.router.nest(prefix, inner.router), describe: Box::new(describe) }
    }

    /// Says whose endpoints and messages the routes so far serve. Their whole paths must name an
    /// application as `{app_id}`, and a source as `{source_id}`.
    pub fn owned_by(self, kind: OwnerKind) -> Self {
        let describe = move || {
            let mut described = (self.describe)();
            if kind.is_operators() {
                let access = json!(Permission::Administer.documented());
                extend(&mut described.get_openapi_mut().paths, ACCESS_EXTENSION, &access);
            }
            described
        };
        Self { router: self.router.route_layer(Extension(kind)), describe: Box::new(describe) }
    }

    /// Asks for a token on the routes so far. Without this, `Authorized` lets nobody in.
    pub fn authenticated(self, api: &Arc<Api>) -> Self {
        let router = self.router.route_layer(from_fn_with_state(api.clone(), authenticate));
        Self { router, ..self }
    }

    pub fn into_parts(self) -> (Router<Arc<Api>>, Description) {
        (self.router, Box::new(move || (self.describe)().into_openapi()))
    }
}

/// Sets a field of every operation.
fn extend(paths: &mut Paths, field: &str, value: &Value) {
    for path in paths.paths.values_mut() {
        let operations =
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            let extensions = operation.extensions.get_or_insert_default();
            extensions.insert(field.into(), value.clone());
        }
    }
}
