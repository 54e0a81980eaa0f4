//! Rotation of the key that seals secrets. No key ever passes through the API.

use axum::Json;
use serde::{Deserialize, Serialize};
use surehook_store::RotationStep;
use utoipa::ToSchema;

use crate::api::access::{Authorized, Routes, routes, to};
use crate::api::http::Result;

pub fn routes() -> Routes {
    routes![rotate_master_key]
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct RotationOut {
    /// The secrets that this step sealed again.
    pub resealed: usize,
    /// Whether nothing needs the old key any more.
    pub done: bool,
}

/// Take one step in changing to the nodes' `--next-master-key`. Repeat it until `done`.
#[utoipa::path(post, path = "/master-key/rotate", tag = "Service",
    responses((status = OK, body = RotationOut)))]
async fn rotate_master_key(api: Authorized<to::Administer>) -> Result<Json<RotationOut>> {
    let step = api.store.write(|tx| async move { tx.vault().rotate_master_key().await });
    let RotationStep { resealed, done } = step.await?;
    Ok(Json(RotationOut { resealed, done }))
}
