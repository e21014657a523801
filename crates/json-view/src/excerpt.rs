//! A value that is ready to be shown at any size.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use crate::pointer::{pointer_to, position_in};
use crate::{Kind, Redactor, View, did_you_mean, pointer_tokens};

/// A child of an excerpt, with its key if the parent is an object.
pub(crate) type Child<'a> = (Option<Cow<'a, str>>, Excerpt<'a>);
type Element<'a> = Box<dyn Fn(usize) -> Option<Excerpt<'a>> + 'a>;
type Children<'a> = Box<dyn Iterator<Item = Child<'a>> + 'a>;

/// A redacted value, or one composed of several. Fitting shows it again and again at shrinking sizes, so it keeps what
/// it has read and redacted; it reads nothing that is not shown. Clones share that work.
#[derive(Clone)]
pub struct Excerpt<'a>(Rc<Content<'a>>);

struct Content<'a> {
    kind: Kind,
    view: Option<View<'a>>,
    element: Option<Element<'a>>,
    text: OnceCell<Cow<'a, str>>,
    count: OnceCell<usize>,
    read: RefCell<Vec<Child<'a>>>,
    unread: RefCell<Option<Children<'a>>>,
}

/// A pointer that leads nowhere, and what is there instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PathError(String);

impl<'a> From<View<'a>> for Excerpt<'a> {
    fn from(view: View<'a>) -> Self {
        match view.kind() {
            Kind::Number if view.is_hidden_number() => Self::text(crate::REDACTED),
            kind => Self::new(kind, Some(view), OnceCell::new(), Vec::new()),
        }
    }
}

impl<'a> Excerpt<'a> {
    /// Text that holds no secret, because it came from a [`View`] or is our own.
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::new(Kind::String, None, OnceCell::from(text.into()), Vec::new())
    }

    /// JSON that holds no secret, because it was made of excerpts or is our own.
    pub fn json(json: &'a str) -> Self {
        static NOTHING_TO_HIDE: Redactor = Redactor::off();
        NOTHING_TO_HIDE.excerpt(json)
    }

    /// A number of our own.
    pub fn number(number: usize) -> Self {
        Self::new(Kind::Number, None, OnceCell::from(Cow::Owned(number.to_string())), Vec::new())
    }

    /// An object made of other excerpts.
    pub fn object<K: Into<Cow<'a, str>>>(entries: impl IntoIterator<Item = (K, Excerpt<'a>)>) -> Self {
        let children = entries.into_iter().map(|(key, value)| (Some(key.into()), value));
        Self::new(Kind::Object, None, OnceCell::new(), children.collect())
    }

    /// An object of those `fields` that are present.
    pub fn fields(fields: impl IntoIterator<Item = (&'a str, Option<Excerpt<'a>>)>) -> Self {
        Self::object(fields.into_iter().filter_map(|(key, value)| Some((key, value?))))
    }

    /// An array made of other excerpts.
    pub fn array(elements: impl IntoIterator<Item = Excerpt<'a>>) -> Self {
        Self::new(Kind::Array, None, OnceCell::new(), elements.into_iter().map(|value| (None, value)).collect())
    }

    /// An array of `count` elements, each made only when it is shown.
    pub fn list_of(count: usize, element: impl Fn(usize) -> Option<Excerpt<'a>> + 'a) -> Self {
        let (text, count, read, unread) =
            (OnceCell::new(), OnceCell::from(count), RefCell::default(), RefCell::new(None));
        Self(Rc::new(Content {
            kind: Kind::Array,
            view: None,
            element: Some(Box::new(element)),
            text,
            count,
            read,
            unread,
        }))
    }

    fn new(kind: Kind, view: Option<View<'a>>, text: OnceCell<Cow<'a, str>>, read: Vec<Child<'a>>) -> Self {
        let (count, read, unread) = (OnceCell::new(), RefCell::new(read), RefCell::new(None));
        Self(Rc::new(Content { kind, view, element: None, text, count, read, unread }))
    }

    /// The type that the value is shown as.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// How many keys or elements the value has.
    pub fn child_count(&self) -> usize {
        *self.0.count.get_or_init(|| self.0.view.map_or_else(|| self.0.read.borrow().len(), View::child_count))
    }

    /// A string's text, or any other scalar as it was written.
    pub fn scalar(&self) -> &str {
        self.0.text.get_or_init(|| self.0.view.and_then(View::scalar).unwrap_or(Cow::Borrowed("null")))
    }

    /// An object's keys and values.
    pub fn entries(&self) -> impl Iterator<Item = (Cow<'a, str>, Excerpt<'a>)> + use<'a> {
        self.children_from(0).filter_map(|(key, value)| Some((key?, value)))
    }

    /// An array's elements.
    pub fn elements(&self) -> impl Iterator<Item = Excerpt<'a>> + use<'a> {
        self.children_from(0).map(|(_, value)| value)
    }

    /// The value at `pointer`. `base` is the pointer to this excerpt, for the error.
    pub fn at(&self, base: &str, pointer: &str) -> Result<Excerpt<'a>, PathError> {
        let (mut value, mut here) = (self.clone(), base.to_owned());
        for token in pointer_tokens(pointer) {
            value = value.step(&token).ok_or_else(|| value.no_such(&here, &token))?;
            here = pointer_to(&here, Some(&token), 0);
        }
        Ok(value)
    }

    fn step(&self, token: &str) -> Option<Excerpt<'a>> {
        let at = |position| self.children_from(position).next().map(|(_, value)| value);
        match self.kind() {
            Kind::Array => at(token.parse().ok()?),
            _ => {
                self.entries().find(|(key, _)| key == token).map(|(_, value)| value).or_else(|| at(position_in(token)?))
            }
        }
    }

    fn no_such(&self, here: &str, token: &str) -> PathError {
        let place = if here.is_empty() { "the top level".into() } else { crate::clip(here, 200) };
        let token = crate::clip(token, 100);
        PathError(match self.kind() {
            Kind::Object => {
                format!("no key \"{token}\" at {place}; {}", did_you_mean(&token, self.entries().map(|(key, _)| key)))
            }
            Kind::Array => {
                format!("no element {token} at {place}, which has {}; indexes start at 0", self.child_count())
            }
            _ => format!("nothing is inside {place}, which is no object or array; leave \"{token}\" out"),
        })
    }

    /// The child at `position`, read once.
    pub(crate) fn child(&self, position: usize) -> Option<Child<'a>> {
        if let Some(element) = &self.0.element {
            return element(position).map(|value| (None, value));
        }
        let mut read = self.0.read.borrow_mut();
        if let Some(view) = self.0.view.filter(|_| position >= read.len()) {
            let mut unread = self.0.unread.borrow_mut();
            let missing = position + 1 - read.len();
            read.extend(unread.get_or_insert_with(|| children_of(view, 0)).take(missing));
        }
        read.get(position).cloned()
    }

    /// The children from `position` on, without keeping those before it.
    pub(crate) fn children_from(&self, position: usize) -> Children<'a> {
        match self.0.view {
            Some(view) => children_of(view, position),
            None => {
                let composed = self.clone();
                Box::new((position..usize::MAX).map_while(move |position| composed.child(position)))
            }
        }
    }
}

fn children_of(view: View<'_>, skip: usize) -> Children<'_> {
    match view.kind() {
        Kind::Object => Box::new(view.entries().skip(skip).map(|(key, value)| (Some(key), value.into()))),
        _ => Box::new(view.elements().skip(skip).map(|value| (None, value.into()))),
    }
}
