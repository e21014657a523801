//! Sets a workflow's tags by name.

use n8n_api::client::Error;

use crate::Instance;

/// Gives the workflow exactly these tags. One that does not exist yet is made.
pub(super) async fn set_tags(instance: &Instance, id: &str, names: &[String]) -> Result<(), Error> {
    let client = instance.client();
    let (mut known, mut ids) = (client.tags().await?, Vec::new());
    for name in names {
        let found = known.iter().find(|tag| tag.name == *name).or_else(|| known.iter().find(|tag| tag.id == *name));
        let tag = match found {
            Some(tag) => tag.clone(),
            None => client.create_tag(name).await?,
        };
        if !ids.contains(&tag.id) {
            ids.push(tag.id.clone());
            known.push(tag);
        }
    }
    client.set_workflow_tags(id, &ids).await
}
