use async_trait::async_trait;
use surehook_core::model::application::{Application, ApplicationSettings};
use surehook_store::{ReadTx, Ref, WriteTx};
use surehook_types::Invalid;
use surehook_types::id::{AppId, Id};

use super::form::Form;
use super::{ApplyIn, Declarable, keeps_former_id};
use crate::api::access::RequestState;
use crate::api::applications::settings::ApplicationIn;
use crate::api::http::{Fields, Result};

fn read(
    request: &ApplyIn,
    present: Option<&ApplicationSettings>,
) -> Result<ApplicationSettings, Invalid> {
    let mut settings = Fields::from(request.settings.clone()).read::<ApplicationIn>()?.create()?;
    if keeps_former_id(&request.settings) {
        settings.former_id = present.and_then(|present| present.former_id.clone());
    }
    settings.check().map(|()| settings)
}

#[async_trait]
impl Declarable for Application {
    fn id(&self) -> String {
        self.id.to_string()
    }

    fn form(&self) -> Form {
        Form::new(&self.settings, ApplicationSettings::new(self.settings.name.clone()), "name")
    }

    async fn find(tx: &ReadTx, request: &ApplyIn) -> Result<Option<Self>> {
        let Some(id) = request.id()? else { return Ok(None) };
        Ok(Some(tx.applications().get(&Ref::Id(id)).await?))
    }

    fn declare(
        api: &RequestState,
        request: &ApplyIn,
        present: Option<&Self>,
    ) -> Result<Self, Invalid> {
        let now = api.store.clock().now();
        let id = present.map_or(AppId::first_at(now), |present| present.id);
        let settings = read(request, present.map(|present| &present.settings))?;
        Ok(Self { id, settings, updated_at: now })
    }

    async fn clash(&self, tx: &ReadTx) -> Result<Option<Invalid>> {
        Ok(tx.applications().clash(self.id, &self.settings).await?)
    }

    async fn save(_: &RequestState, tx: &WriteTx, request: &ApplyIn) -> Result<Self> {
        Ok(match request.id()? {
            Some(id) => {
                tx.applications().update(id, |present| read(request, Some(present))).await?
            }
            None => tx.applications().create(read(request, None)?).await?,
        })
    }

    async fn take_effect(&self, api: &RequestState) -> Result<()> {
        api.application_ids.clear();
        Ok(())
    }
}
