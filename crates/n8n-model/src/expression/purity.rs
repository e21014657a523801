//! Whether code can do anything but compute a value, as far as its text shows. That stops accidents, and is no sandbox.

use super::{AmbientKind, Analysis};

const OF_JAVASCRIPT: &str = "Array ArrayBuffer BigInt Boolean Buffer DataView Date Error Float32Array Float64Array \
    Infinity Int16Array Int32Array Int8Array Intl JSON Map Math NaN Number Object Promise RangeError ReferenceError RegExp \
    Set String Symbol SyntaxError TextDecoder TextEncoder TypeError URIError URL URLSearchParams Uint16Array Uint32Array \
    Uint8Array WeakMap WeakSet atob btoa clearTimeout console decodeURI decodeURIComponent encodeURI encodeURIComponent \
    escape isFinite isNaN parseFloat parseInt setTimeout structuredClone undefined unescape";
/// `$env`, `$vars`, `$secrets`, `$item` and `$node` are pure only with a fixed key, which [`AmbientKind`] tells.
const OF_N8N: &str = "$ $average $binary $data $env $execution $executionId $if $ifEmpty $input $item $itemIndex $items \
    $jmesPath $jmespath $json $max $min $mode $node $nodeId $nodeVersion $not $now $parameter $position $prevNode \
    $resumeWebhookUrl $runIndex $secrets $thisItem $thisItemIndex $thisRunIndex $today $vars $workflow DateTime Duration \
    Interval average item items max min not numberList toPathSegment zip";

impl Analysis {
    /// What it uses that is not known to be pure. Its [`Analysis::undeclared_variables`] do not count.
    pub fn impurity(&self) -> Option<String> {
        if self.is_approximate {
            return Some("code that could not be parsed".into());
        }
        let opaque = self.ambients.iter().find_map(|ambient| match &ambient.kind {
            AmbientKind::Opaque(what) => Some(what),
            _ => None,
        });
        let unknown = self.globals.iter().find(|name| !is_pure(name) && !self.assigned_globals.contains(*name));
        unknown.or(opaque).cloned()
    }

    /// The names that it assigns to without declaring them. Whoever runs it must declare them, so that none is a global.
    pub fn undeclared_variables(&self) -> impl Iterator<Item = &str> {
        self.assigned_globals.iter().map(String::as_str).filter(|name| !is_pure(name))
    }
}

fn is_pure(global: &str) -> bool {
    [OF_JAVASCRIPT, OF_N8N].iter().any(|table| table.split_whitespace().any(|known| known == global))
}
