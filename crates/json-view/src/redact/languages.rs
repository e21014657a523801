//! The words for password, token and key in the major languages beside English.

use std::sync::LazyLock;

use super::Secrecy;

/// These end a name, as in `Benutzerkennwort`. Spaces and case do not count.
#[rustfmt::skip]
const PASSWORD_ENDINGS: [&str; 22] = [
    "passwort", "kennwort", "wachtwoord", "lösenord", "losenord", "adgangskode", "passord", "salasana", "jelszó",
    "jelszo", "şifre", "şifresi", "密码", "密碼", "口令", "パスワード", "暗証番号", "비밀번호", "암호", "पासवर्ड", "รหัสผ่าน", "סיסמה",
];
/// These may also lead a name, as in `mot de passe admin`.
#[rustfmt::skip]
const PASSWORD_PHRASES: [&str; 14] = [
    "mot de passe", "contraseña", "contrasena", "contrasenya", "palavra passe", "hasło", "пароль", "парола",
    "κωδικός πρόσβασης", "كلمة المرور", "كلمة السر", "mật khẩu", "mat khau", "kata sandi",
];
/// These are too short to be looked for inside other words.
const PASSWORD_WORDS: [&str; 6] = ["senha", "mdp", "haslo", "heslo", "sifre", "parolă"];
#[rustfmt::skip]
const TOKEN_ENDINGS: [&str; 28] = [
    "токен", "секрет", "令牌", "密钥", "密鑰", "秘钥", "トークン", "シークレット", "秘密鍵", "api キー", "토큰", "api 키", "api ключ",
    "ключ api", "секретный ключ", "api schlüssel", "api schluessel", "api sleutel", "api anahtarı", "clé api", "cle api",
    "clé secrète", "clave api", "clave de api", "clave secreta", "chave api", "chave secreta", "chiave api",
];
/// These also mean a code or an ordinary word.
const DOUBTFUL_WORDS: [&str; 6] = ["clave", "parola", "jeton", "secreto", "segredo", "geheimnis"];
const KEY_WORDS: [&str; 7] = ["ключ", "schlüssel", "sleutel", "clé", "chave", "chiave", "キー"];

/// A part of each of the words above, in each way that it is capitalised outside ASCII.
#[rustfmt::skip]
pub(super) const FRAGMENTS: [&str; 64] = [
    "kennwort", "wachtwoord", "senord", "adgangskode", "salasana", "jelsz", "ifre", "密码", "密碼", "口令", "パスワード",
    "暗証番号", "비밀번호", "암호", "पासवर्ड", "รหัสผ่าน", "סיסמה", "de passe", "de_passe", "de-passe", "depasse", "contrase",
    "palavra", "hasło", "HASŁO", "арол", "АРОЛ", "ρόσβασης", "كلمة", "khẩu", "khau", "sandi", "senha", "mdp", "haslo",
    "heslo", "parol", "окен", "ОКЕН", "екрет", "令牌", "密钥", "密鑰", "秘钥", "トークン", "シークレット", "秘密鍵", "キー", "토큰", "키",
    "люч", "ЛЮЧ", "schlüssel", "schluessel", "sleutel", "anahtar", "clé", "cle_api", "clave", "chave", "chiave", "jeton",
    "segredo", "geheimnis",
];

/// What a name of these lower-case `words` says about its value.
pub(super) fn secrecy(words: &[String]) -> Secrecy {
    static SQUASHED: LazyLock<[Vec<String>; 3]> = LazyLock::new(|| {
        let squashed = |list: &[&str]| list.iter().map(|entry| super::keys::words(entry).concat()).collect();
        [squashed(&PASSWORD_ENDINGS), squashed(&PASSWORD_PHRASES), squashed(&TOKEN_ENDINGS)]
    });
    let [password_endings, password_phrases, token_endings] = &*SQUASHED;
    let (name, last) = (words.concat(), words.last().map_or("", String::as_str));
    let ends = |endings: &[String]| endings.iter().any(|ending| name.ends_with(ending));
    let is_password_word = |word: &String| PASSWORD_WORDS.contains(&word.as_str());
    if ends(password_endings) || ends(password_phrases) || words.last().is_some_and(is_password_word) {
        Secrecy::Always
    } else if ends(token_endings) {
        Secrecy::Text
    } else if DOUBTFUL_WORDS.contains(&last)
        || password_phrases.iter().any(|phrase| name.contains(phrase))
        || words
            .iter()
            .any(|word| is_password_word(word) || password_endings.iter().any(|ending| word.ends_with(ending)))
    {
        Secrecy::UnlessWords
    } else if KEY_WORDS.contains(&last) {
        Secrecy::IfToken
    } else {
        Secrecy::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_is_found_by_a_fragment() {
        let lists: [&[&str]; 6] =
            [&PASSWORD_ENDINGS, &PASSWORD_PHRASES, &PASSWORD_WORDS, &TOKEN_ENDINGS, &DOUBTFUL_WORDS, &KEY_WORDS];
        for word in lists.concat() {
            assert_ne!(Secrecy::of_key(&word.replace(' ', "_")), Secrecy::None, "{word}");
        }
    }
}
