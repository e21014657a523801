//! Secrets that can be told by their own shape: tokens that their issuers made recognisable, password hashes and
//! private keys.

use super::Found;
use crate::pattern;
use crate::redact::values::looks_random;

/// How tokens start, by what follows. They are those of the services that workflows connect most.
const TOKENS: &str = r"(?x-u)
    \b(?: eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
        | sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{16,}
        | gh[pousr]_\w{20,} | github_pat_\w{20,} | gl(?:pat|dt|rt|ptt|oas|cbt)-[\w.-]{16,} | gl(?:sa|c)_[\w+/=]{30,}
        | xox[a-z][-.][\w.-]{10,} | xapp-[\w-]{10,}
        | A[KS]IA[A-Z0-9]{16}\b | ABSK[\w+/=]{60,} | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{16,} | 1//0[\w-]{40,}
        | SG\.[\w-]{16,}\.[\w-]{16,} | x(?:key|smtp)sib-[\w-]{20,} | [a-f0-9]{32}-us[0-9]{1,2}\b
        | pat[A-Za-z0-9]{14}\.[a-f0-9]{40,} | pat-[a-z]{2}\d-[a-f0-9-]{30,}
        | EAA[A-Za-z0-9]{50,} | IG(?:QV|AA)[\w-]{50,} | sq0(?:atp|csp)-[\w-]{22,} | 00D\w{12,15}![\w.]{60,}
        | ATATT3[\w=-]{60,} | sl\.(?:u\.)?[\w-]{100,} | [\w~.]{3}\dQ~[\w~.-]{31,34} | APP_USR-\d{10,}-[\w-]{30,}
        | (?:hv[sb]|dp\.(?:pt|st|sa))\.[\w.-]{30,} | pypi-AgE[\w-]{40,} | AGE-SECRET-KEY-1\w{50,} | dapi[a-f0-9]{32}\b
        | (?: sntry[su] | pcsk | lsv2_(?:pt|sk) | sb_secret | dckr_pat | figd | ops | pscale_(?:tkn|pw|oauth) | tfp | ph[xs] | nfp
            | re_[A-Za-z0-9]{8} | jina | shippo_(?:live|test) | pk_\d{6,10} )_[\w+/=-]{24,}
        | (?: hf | npm | gsk | r8 | ntn | secret | shp(?:at|ss|ca|pa) | sbp | do[por]_v1 | lin_(?:api|oauth) | apify_api | n8n_api
            | c[ks] | sk | rnd | rubygems | cal_live )_[A-Za-z0-9]{28,}
        | (?:pplx|xai|tvly(?:-dev|-prod)?|fc|key|csk|pul)-[A-Za-z0-9]{28,} | (?:nvapi|PMAK|HRKU|CFPAT|NRAK)-[\w-]{26,} )
    | \d{8,10}:AA[\w-]{30,}";

const HASHES: &str = r"(?x-u)
      \$(?: 2[abxy]?\$\d\d | argon2(?:id?|d) | scrypt | pbkdf2[\w-]* | apr1 | [156yPHS] )\$[\w./+=,$-]{20,}
    | \b(?: pbkdf2_sha\d+ | bcrypt_sha256 | (?:scrypt|pbkdf2):[\w:]+ | SCRAM-SHA-256 )\$[\w./+=:$-]{20,}
    | \{(?:S?SHA|SMD5|CRYPT)\d*\}[\w./+=$]{20,}";

pub(super) fn find(text: &str, found: &mut Vec<Found>) {
    if text.len() < 15 {
        return;
    }
    found.extend(
        pattern!(TOKENS)
            .find_iter(text)
            .filter(|token| !is_slug(token.as_str()))
            .map(|token| Found::from(token.range())),
    );
    if text.contains('$') || text.contains('}') {
        found.extend(pattern!(HASHES).find_iter(text).map(|hash| Found::from(hash.range())));
    }
    if text.contains("-----BEGIN") {
        let key = pattern!(r"-----BEGIN[A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.)*?)(?:-----END|$)");
        found.extend(super::captured(key, text).map(|key| Found::from(key.range())));
    }
}

/// Words joined by hyphens or underscores, such as the SKU `sk-blue-shirt-large-2026`.
fn is_slug(text: &str) -> bool {
    let is_word =
        |word: &str| word.len() <= 4 || (word.len() < 16 && !looks_random(word, 5) && !word.contains(char::is_numeric));
    ["sk-", "ops_", "re_", "tfp_", "nfp_"].iter().any(|start| text.starts_with(start))
        && text.split(['-', '_']).all(is_word)
}
