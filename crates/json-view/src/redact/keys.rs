//! What a key's name says about its value.

/// How likely it is, going by names alone, that a value is a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Secrecy {
    None,
    /// Names such as `key` and `signature`: hidden if the value looks random.
    IfRandom,
    /// Names such as `auth` and `apiKeyStaging`: hidden unless the value reads as ordinary words.
    UnlessWords,
    /// Names such as `token`: any text is hidden, while a small number is a count.
    Text,
    /// Names such as `password`: hidden whatever the value.
    Always,
}

impl Secrecy {
    pub(crate) fn of_key(key: &str) -> Self {
        if key.len() > 80 || !may_name_secret(key) {
            return Self::None;
        }
        let mut words = words(key);
        while words.len() > 1 && words.last().is_some_and(|word| is_filler(word)) {
            words.pop();
        }
        if words.len() > 1
            && words.first().is_some_and(|word| matches!(word.as_str(), "has" | "is" | "needs" | "requires" | "use"))
        {
            return Self::None;
        }
        let last = words.len().saturating_sub(1);
        let of_word = |at: usize| {
            let before = at.checked_sub(1).and_then(|before| words.get(before));
            words.get(at).map_or(Self::None, |word| of_word(before.map_or("", String::as_str), word))
        };
        let describes_it = words.last().is_some_and(|word| DESCRIBING.split(' ').any(|other| other == word));
        match of_word(last) {
            Self::None if !describes_it && (0..last).any(|at| of_word(at) >= Self::Text) => Self::UnlessWords,
            secrecy => secrecy,
        }
    }

    /// In a URL's query a few more names are secret.
    pub(crate) fn of_query_key(key: &str) -> Self {
        let is = |names: &[&str]| names.iter().any(|name| key.eq_ignore_ascii_case(name));
        if is(&["signature", "sig", "x-amz-signature", "x-goog-signature"]) {
            Self::Text
        } else if is(&["key"]) {
            Self::UnlessWords
        } else {
            Self::of_key(key)
        }
    }

    /// What holds for the values inside an object under such a name. They have names of their own, so only certainty
    /// is passed down.
    pub(crate) fn inside_object(self) -> Self {
        match self {
            Self::Always => self,
            Self::Text => Self::UnlessWords,
            _ => Self::None,
        }
    }

    pub(crate) fn covers_text(self, text: &str) -> bool {
        match self {
            Self::None => false,
            _ if says_it_is_absent(text) => false,
            // The symbol of a currency.
            Self::Text if text.len() <= 5 && text.bytes().all(|byte| byte.is_ascii_uppercase()) => false,
            Self::IfRandom => looks_random(text, 16),
            Self::UnlessWords => {
                looks_random(text, 8) || (text.len() >= 8 && text.contains(':') && !text.contains([' ', '/']))
            }
            Self::Text | Self::Always => !text.trim().is_empty(),
        }
    }

    pub(crate) fn covers_number(self, digits: &str) -> bool {
        self == Self::Always || (self == Self::Text && digits.len() >= 8)
    }
}

/// What stands in a secret's place when there is none: a broken expression's result, an API's complaint, or the public
/// address of a coin.
fn says_it_is_absent(text: &str) -> bool {
    let absent = crate::pattern!(
        r"^0x[0-9a-fA-F]{40}$|^=?(?:(?:Bearer|Basic|Token) ?)?(?:undefined|null|\[object Object\])?$|^(?:is (?:required|too|invalid|missing|not)|must (?:be|not|contain|have)|can't be|This field |The [a-z _]+ field )"
    );
    text.len() < 200 && absent.is_match(text)
}

/// Whether `text` is one word of at least `length` bytes that nobody would type as a name: letters mixed with digits,
/// or with capitals at random. Paths, file names and addresses are not.
pub(super) fn looks_random(text: &str, length: usize) -> bool {
    let count = |test: fn(&u8) -> bool| text.bytes().filter(test).count();
    let (digits, letters, capitals) =
        (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic), count(u8::is_ascii_uppercase));
    let is_file = text
        .rsplit_once('.')
        .is_some_and(|(_, end)| (2..=4).contains(&end.len()) && end.bytes().all(|b| b.is_ascii_lowercase()));
    let has_random_case = text.len() >= 16 && capitals * 4 >= letters && capitals * 4 <= letters * 3;
    text.len() >= length
        && !is_file
        && !text.contains("://")
        && !text.contains(char::is_whitespace)
        && letters > 0
        && (digits > 0 || has_random_case)
}

/// Parts of every name that [`Secrecy`] knows.
pub(super) const NAME_PARTS: &str = r"(?i-u)pass|pwd|secret|token|key|auth|cookie|sig|cred|jwt|bearer|hmac|\bpat\b|_pat\b|otp|cvv|cvc|mnemonic|sessid|senha|contrase";

fn may_name_secret(key: &str) -> bool {
    crate::pattern!(NAME_PARTS).is_match(key)
}

/// Last words that make a name say something about a secret without holding it.
const DESCRIBING: &str = "usage count type name id ids url uri endpoint at expires expiry expiration limit length size \
    estimate field path file method mode required enabled valid status error message hint policy date time in used \
    prefix label description notice scope scopes budget cost price address symbol source location details ref";
/// Words before `token` that make it a place in a list or a unit of text.
const OPEN_TOKENS: &str = "page next continuation sync cursor paging pagination delta max min total prompt completion \
    input output per stop eos bos pad first last";
const SECRET_KEYS: &str = "api access secret private signing encryption license licence subscription master auth app \
    application service account consumer client functions shared admin role ssh hmac webhook security stream";
const OPEN_KEYS: &str = "idempotency session output input memory public partition primary cache dedupe deduplication sort foreign object row issue \
    project destination source group unique lookup s3 file publishable";

fn of_word(before: &str, word: &str) -> Secrecy {
    let follows = |words: &str| words.split(' ').any(|other| other == before);
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word {
        "pwd" | "otp" | "totp" | "cvv" | "cvc" | "mnemonic" | "secrets" | "passwords" | "senha" => Secrecy::Always,
        "authorization" | "authorisation" | "cookie" | "cookies" | "jwt" | "bearer" | "apikeys" => Secrecy::Text,
        "pass" if matches!(before, "" | "db" | "smtp" | "user" | "admin" | "mail" | "ftp" | "auth") => Secrecy::Text,
        "token" | "tokens" if follows(OPEN_TOKENS) => Secrecy::None,
        "key" | "keys" if follows(SECRET_KEYS) => Secrecy::Text,
        "key" if follows(OPEN_KEYS) => Secrecy::None,
        "key" | "signature" | "sig" | "hmac" | "pat" => Secrecy::IfRandom,
        "credential" if before == "extends" => Secrecy::None,
        "auth" | "credential" | "credentials" | "creds" | "tokens" | "pass" => Secrecy::UnlessWords,
        _ if ends(&["password", "passwd", "passphrase", "passcode", "passwort", "secret", "contraseña"]) => {
            Secrecy::Always
        }
        _ if ends(&["pagetoken", "nexttoken", "synctoken"]) => Secrecy::None,
        _ if ends(&["token", "apikey", "accesskey", "secretkey", "privatekey", "authkey", "appkey", "sessid"]) => {
            Secrecy::Text
        }
        _ => Secrecy::None,
    }
}

fn is_filler(word: &str) -> bool {
    matches!(word, "value" | "string" | "hash" | "confirm" | "confirmation" | "header" | "plain" | "raw")
        || word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The lower-case words of `camelCase`, `snake_case`, `Kebab-Case` and `APIKey2`.
fn words(key: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    let mut letters = key.chars().peekable();
    while let Some(letter) = letters.next() {
        let starts_word = !previous.is_alphanumeric()
            || (letter.is_uppercase()
                && (!previous.is_uppercase() || letters.peek().is_some_and(|next| next.is_lowercase())))
            || (letter.is_ascii_digit() && previous.is_alphabetic() && words.last().is_some_and(|word| word.len() > 1));
        match words.last_mut() {
            _ if !letter.is_alphanumeric() => {}
            Some(word) if !starts_word => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        previous = letter;
    }
    words
}
