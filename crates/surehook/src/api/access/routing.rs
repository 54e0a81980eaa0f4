//! A router that takes only handlers which say who may call them, and puts each in the OpenAPI
//! document.

use std::sync::Arc;

use axum::handler::Handler;
use axum::middleware::from_fn_with_state;
use axum::{Extension, Router};
use surehook_types::id::OwnerKind;
use utoipa::openapi::OpenApi;
use utoipa::openapi::path::Paths;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use super::authenticate::authenticate;
use super::guard::Guard;
use super::principal::Permission;
use crate::api::state::Api;

/// The field of an OpenAPI operation that says who may call it. A public one has none.
pub const ACCESS_EXTENSION: &str = "x-access";

/// Makes [`Routes`] of handlers that have a `#[utoipa::path]`.
macro_rules! routes {
    ($($handler:ident),+ $(,)?) => {
        $crate::api::access::Routes::default()$(.documented($handler, utoipa_axum::routes!($handler)))+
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

#[derive(Default)]
pub struct Routes(OpenApiRouter<Arc<Api>>);

impl Routes {
    /// For [`routes`], which makes `route` of the handler.
    pub fn documented<H: Handler<T, Arc<Api>>, T: Arguments>(
        self,
        _handler: H,
        (schemas, mut paths, route): UtoipaMethodRouter<Arc<Api>>,
    ) -> Self {
        if let Some(permission) = <T::First as Guard>::PERMISSION {
            document_access(&mut paths, permission);
        }
        Self(self.0.routes((schemas, paths, route)))
    }

    pub fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
    }

    pub fn nest(self, prefix: &str, inner: Self) -> Self {
        Self(self.0.nest(prefix, inner.0))
    }

    /// Says whose endpoints and messages the routes so far serve. Their whole paths must name an
    /// application as `{app_id}`, and a source as `{source_id}`.
    pub fn owned_by(mut self, kind: OwnerKind) -> Self {
        if kind.is_operators() {
            document_access(&mut self.0.get_openapi_mut().paths, Permission::Administer);
        }
        Self(self.0.route_layer(Extension(kind)))
    }

    /// Asks for a token on the routes so far. Without this, `Authorized` lets nobody in.
    pub fn authenticated(self, api: &Arc<Api>) -> Self {
        Self(self.0.route_layer(from_fn_with_state(api.clone(), authenticate)))
    }

    pub fn into_parts(self) -> (Router<Arc<Api>>, OpenApi) {
        self.0.split_for_parts()
    }
}

fn document_access(paths: &mut Paths, permission: Permission) {
    for path in paths.paths.values_mut() {
        let operations =
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            let extensions = operation.extensions.get_or_insert_default();
            extensions.insert(ACCESS_EXTENSION.into(), permission.documented().into());
        }
    }
}
