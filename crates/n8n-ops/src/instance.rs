//! One n8n instance, with what the operator chose and what calls share.

use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use exec_format::Redaction;
use json_view::Redactor;
use n8n_api::Workflow;
use n8n_api::client::{Address, Catalogue, Client, HttpCatalogue};
use workflow_edit::Document;

use crate::executions::Loader;
use crate::rehearsals::Rehearsals;
use crate::samples::Samples;
use crate::write_state::WriteState;
use crate::{OpsError, Progress};

/// The operator's choices.
#[derive(Debug, Clone)]
pub struct Options {
    /// Whether secrets are hidden.
    pub redaction: Redaction,
    /// Where people open the editor, if that is not the API's address.
    pub editor: Option<Address>,
    /// How many bytes of finished executions are held in memory.
    pub cache_bytes: u64,
    /// The directory that workflow files may be read in.
    pub files: Option<PathBuf>,
    /// Where the record of retries is kept. Without it, nothing is retried.
    pub state_directory: Option<PathBuf>,
    /// Where samples come from.
    pub catalogue: Arc<dyn Catalogue>,
    /// How long its answers are kept.
    pub sample_lifetime: Duration,
    /// How long a rehearsal's copy may exist.
    pub copy_lifetime: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            redaction: Redaction::On,
            editor: None,
            cache_bytes: 512 << 20,
            files: None,
            state_directory: None,
            catalogue: Arc::new(HttpCatalogue::new(None, None)),
            sample_lifetime: Duration::from_secs(24 * 60 * 60),
            copy_lifetime: Duration::from_secs(600),
        }
    }
}

/// An n8n instance, as one call sees it. Clones share their caches and locks.
#[derive(Clone)]
pub struct Instance {
    pub(crate) loader: Loader,
    pub(crate) options: Arc<Options>,
    pub(crate) progress: Progress,
    pub(crate) writes: Arc<WriteState>,
    pub(crate) rehearsals: Arc<Rehearsals>,
    /// Made when it is first asked for, which keeps a waiting server small.
    samples: Arc<OnceLock<Samples>>,
}

impl Instance {
    /// The instance that `client` reaches. Nothing is asked of it yet.
    pub fn new(client: Client, options: Options) -> Self {
        Self {
            loader: Loader::new(client, options.redaction, options.cache_bytes),
            options: Arc::new(options),
            progress: Progress::default(),
            writes: Arc::default(),
            rehearsals: Arc::default(),
            samples: Arc::default(),
        }
    }

    /// The same for one call, which reports to `progress` and waits for its own turn with large executions.
    #[must_use]
    pub fn for_call(&self, progress: Progress) -> Self {
        // The tokenizer and the redactor get ready while n8n answers.
        static WARMED: Once = Once::new();
        WARMED.call_once(|| drop(std::thread::Builder::new().spawn(json_view::warm_up)));
        Self { loader: self.loader.for_call(), progress, ..self.clone() }
    }

    /// Whether secrets are hidden.
    pub fn redaction(&self) -> Redaction {
        self.options.redaction
    }

    /// What every workflow's redactor starts from.
    pub fn redactor(&self) -> Redactor {
        if self.redaction() == Redaction::On { self.client().own_secrets() } else { Redactor::off() }
    }

    /// `workflow`, ready to be read with its secrets hidden.
    pub fn document(&self, workflow: Workflow) -> Document {
        Document::new(workflow, &self.redactor())
    }

    /// n8n's templates.
    pub fn samples(&self) -> &Samples {
        self.samples.get_or_init(|| Samples::new(self.options.catalogue.clone(), self.options.sample_lifetime))
    }

    pub(crate) fn client(&self) -> &Client {
        self.loader.client()
    }

    /// The workflow `id` as it is now.
    pub(crate) async fn read_again(&self, id: &str) -> Result<Document, OpsError> {
        Ok(self.document(self.client().workflow(id).await?))
    }
}
