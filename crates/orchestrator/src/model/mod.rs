//! Asks a language model for the next step, and holds its answer to the real ones.

mod apis;
mod prompt;

use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use json_view::{Literals, Redactor, clip};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

pub use self::apis::Api;
pub(crate) use self::prompt::Question;
use crate::definition::Target;
use crate::{Definition, Error, Object, Status};

const ATTEMPTS: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(400);
/// A service that asks for a longer wait is reported instead.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MOST_ANSWER_BYTES: usize = 4 << 20;

/// A model behind one of the two APIs.
#[derive(Debug)]
pub struct Model {
    api: Api,
    base: String,
    pub(crate) name: String,
    key: Option<SecretString>,
    timeout: Duration,
    client: reqwest::Client,
}

/// What a model chose.
pub(crate) struct Choice<'d> {
    pub(crate) target: Target<'d>,
    pub(crate) status: Option<Status>,
    pub(crate) updates: Object,
    pub(crate) reason: Option<String>,
}

/// An attempt that failed.
struct Setback {
    why: String,
    /// How long to wait at least. `None` if asking again cannot help.
    wait: Option<Duration>,
}

impl From<String> for Setback {
    fn from(why: String) -> Self {
        Self { why, wait: Some(Duration::ZERO) }
    }
}

impl Model {
    /// The model `name` at `base`, where each request may take `timeout`.
    pub fn new(api: Api, base: &str, name: &str, key: Option<SecretString>, timeout: Duration) -> Result<Self, Error> {
        let url = reqwest::Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| "the model's endpoint must be a URL such as http://127.0.0.1:8080/v1".to_owned())?;
        // A redirect would take the key along.
        let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if url.scheme() == "http" {
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| error.to_string())?;
        Ok(Self { api, base: base.trim_end_matches('/').into(), name: name.into(), key, timeout, client })
    }

    pub(crate) async fn choose<'d>(&self, question: &Question<'d, '_>) -> Result<Choice<'d>, String> {
        let (mut prompt, schema) = (question.prompt(), question.schema());
        let mut attempt = 1;
        loop {
            let setback = match self.ask(&prompt, &schema).await.map(|text| choice(&text, question.definition)) {
                Ok(Ok(choice)) => return Ok(choice),
                Ok(Err(why)) => {
                    prompt += &format!("\n\nAn earlier answer was refused, since {why}");
                    Setback::from(format!("gave an answer that was refused: {why}"))
                }
                Err(setback) => setback,
            };
            let mut ours = Literals::default();
            self.key.iter().for_each(|key| ours.add(key.expose_secret()));
            let why = clip(&Redactor::new(ours).text(&setback.why), 500).into_owned();
            tracing::warn!(attempt, ?why, "the model failed");
            match setback.wait.filter(|wait| *wait <= LONGEST_WAIT && attempt < ATTEMPTS) {
                Some(wait) => tokio::time::sleep(wait.max(FIRST_WAIT * attempt)).await,
                None => return Err(format!("on attempt {attempt}, the model {} {why}", self.name)),
            }
            attempt += 1;
        }
    }

    async fn ask(&self, prompt: &str, schema: &Value) -> Result<String, Setback> {
        let exchange = async {
            let (head, body) = http::Response::from(self.api.request(self, prompt, schema).send().await?).into_parts();
            Ok((head, Limited::new(body, MOST_ANSWER_BYTES).collect().await?.to_bytes()))
        };
        let late = |_| format!("did not answer within {} ms (AI_REQUEST_TIMEOUT_MS)", self.timeout.as_millis());
        let broken = |error: Box<dyn std::error::Error + Send + Sync>| {
            let cause = std::iter::successors(error.source(), |cause| cause.source()).last();
            format!("cannot be reached: {}", cause.unwrap_or(&*error))
        };
        let (head, body) = tokio::time::timeout(self.timeout, exchange).await.map_err(late)?.map_err(broken)?;
        let body = serde_json::from_slice(&body).unwrap_or_default();
        match head.status.is_success() {
            true => Ok(self.api.text(&body)?),
            false => Err(apis::refusal(&head, &body)),
        }
    }
}

/// Servers do not always hold a model to the schema, so the JSON may follow its thoughts, or stand in a code fence.
fn choice<'d>(text: &str, definition: &'d Definition) -> Result<Choice<'d>, String> {
    let text =
        text.split_once("</think>").filter(|_| text.trim_start().starts_with("<think>")).map_or(text, |(_, rest)| rest);
    let json = text.find('{').and_then(|start| text.get(start..)).unwrap_or_default();
    let answer = serde_json::Deserializer::from_str(json).into_iter::<Value>().next().and_then(Result::ok);
    let answer = answer.ok_or("it is not a JSON object")?;
    let update = |entry: &Value| {
        let value = entry.get("value")?;
        let typed = value.as_str().and_then(|text| text.parse::<Value>().ok());
        // Reading 1.10 as a number would change it.
        let typed = typed.filter(|typed| !typed.is_number() || value.as_str() == Some(&typed.to_string()));
        Some((entry.get("key")?.as_str()?.to_owned(), typed.unwrap_or_else(|| value.clone())))
    };
    Ok(Choice {
        target: definition
            .target(answer.get("next_step_name").and_then(Value::as_str).ok_or("it has no next_step_name")?)?,
        status: answer.get("status_suggestion").and_then(|status| serde_json::from_value(status.clone()).ok()),
        updates: answer
            .get("updated_context")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(update)
            .collect(),
        reason: answer.get("reasoning").and_then(Value::as_str).map(|reason| clip(reason, 2000).into()),
    })
}
