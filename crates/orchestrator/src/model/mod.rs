//! Asks a language model for the next step, and holds its answer to the real ones.

mod answer;
mod apis;
mod labels;
mod overflow;
mod prompt;

use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use json_view::{Literals, Redactor, clip};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use self::answer::Choice;
pub use self::apis::Api;
use self::labels::Labels;
use self::overflow::Overflow;
pub(crate) use self::prompt::Question;
use crate::Error;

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

/// An attempt that failed.
enum Setback {
    /// Asking again may help, after at least this wait.
    Passing { why: String, wait: Duration },
    /// Asking again cannot help.
    Lasting(String),
    /// The answer names no real step.
    Unusable(String),
    /// The model takes only so many tokens, and the prompt had more.
    TooLong(usize),
}

impl From<String> for Setback {
    fn from(why: String) -> Self {
        Self::Passing { why, wait: Duration::ZERO }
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
        let labels = Labels::new(question.definition);
        let (mut objection, mut overflow) = (None::<String>, None::<Overflow>);
        let mut failure = String::new();
        for attempt in 1..=ATTEMPTS {
            let size = overflow.map_or(usize::MAX, |overflow| overflow.next_size);
            let Some(prompt) = question.prompt(&labels, objection.as_deref(), size) else { break };
            let (why, wait) = match self.attempt(&prompt, &labels, overflow).await {
                Ok(choice) => return Ok(choice),
                Err(Setback::Passing { why, wait }) => (why, Some(wait)),
                Err(Setback::Lasting(why)) => (why, None),
                Err(Setback::Unusable(why)) => {
                    (format!("gave an answer that was refused: {}", objection.insert(why)), Some(Duration::ZERO))
                }
                Err(Setback::TooLong(limit)) => {
                    let found = Overflow::new(limit, overflow);
                    (overflow.insert(found).advice(), Some(Duration::ZERO))
                }
            };
            let why = self.without_key(&why);
            tracing::warn!(attempt, ?why, "the model failed");
            failure = format!("on attempt {attempt}, the model {} {why}", self.name);
            match wait {
                Some(wait) if wait <= LONGEST_WAIT && attempt < ATTEMPTS => {
                    tokio::time::sleep(wait.max(FIRST_WAIT * attempt)).await;
                }
                _ => break,
            }
        }
        Err(failure)
    }

    /// `overflow` is what `prompt` has been shortened for.
    async fn attempt<'d>(
        &self,
        prompt: &str,
        labels: &Labels<'d>,
        overflow: Option<Overflow>,
    ) -> Result<Choice<'d>, Setback> {
        let body = self.ask(prompt, &prompt::schema(labels)).await?;
        if let Some(read) = self.api.tokens_read(&body)
            && overflow::was_cut(prompt, read, overflow)
        {
            return Err(Setback::TooLong(read));
        }
        answer::choice(&self.api.text(&body)?, labels).map_err(Setback::Unusable)
    }

    fn without_key(&self, text: &str) -> String {
        let mut ours = Literals::default();
        self.key.iter().for_each(|key| ours.add(key.expose_secret()));
        clip(&Redactor::new(ours).text(text), 500).into_owned()
    }

    /// The body of a successful answer.
    async fn ask(&self, prompt: &str, schema: &Value) -> Result<Value, Setback> {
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
        if head.status.is_success() { Ok(body) } else { Err(apis::refusal(&head, &body)) }
    }
}
