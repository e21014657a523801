//! Sets a workflow's tags by name.

use json_view::Raw;
use n8n_api::client::{Error, Method};
use serde_json::{Value, json};

use crate::context::Context;

/// Gives the workflow exactly these tags. One that does not exist yet is made.
pub(super) async fn set_tags(context: &Context, id: &str, names: &[String]) -> Result<(), Error> {
    let client = context.client();
    let mut known = client.all(&["tags"], &Vec::new(), |row| (row.field_text("id"), row.field_text("name"))).await?;
    let mut references: Vec<Value> = Vec::new();
    for name in names {
        let found = known.iter().find(|(_, other)| other == name).or_else(|| known.iter().find(|(id, _)| id == name));
        let tag_id = match found {
            Some((tag_id, _)) => tag_id.clone(),
            None => {
                let made = Raw::parse(&client.post(&["tags"], json!({"name": name})).await?)
                    .unwrap_or_default()
                    .field_text("id");
                known.push((made.clone(), name.clone()));
                made
            }
        };
        references.extend(Some(json!({"id": tag_id})).filter(|reference| !references.contains(reference)));
    }
    client
        .send(Method::PUT, &["workflows", id, "tags"], &Vec::new(), Some(Value::from(references).to_string()))
        .await
        .map(drop)
}
