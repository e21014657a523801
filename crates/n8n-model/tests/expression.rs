//! What expressions and programs read.
#![cfg(test)]

use n8n_model::expression::{Language, analyse, blocks};

fn reads(text: &str, language: Language) -> Vec<String> {
    let analysis = analyse(text, language);
    let written = analysis.field_reads().map(|read| {
        let node = read.node.map(|node| format!("{node}: ")).unwrap_or_default();
        format!("{node}{}{}", read.path.join("/"), if read.is_guarded { "?" } else { "" })
    });
    written.collect()
}

fn nodes(text: &str, language: Language) -> Vec<String> {
    analyse(text, language).node_references().map(|name| name.text.clone()).collect()
}

#[test]
fn each_way_to_read_a_field_is_found() {
    let text = "={{ $json.a.b.trim() }} {{ $input.first().json['e-mail'][0] }} {{ $('It\\'s').item.json.c }} \
        {{ $node[\"Old\"].json.d }} {{ `${$json.e}` }} {{ {x: $json.f} }} $json.prose {{ '$json.quoted' }}";
    assert_eq!(reads(text, Language::Template), ["a/b", "e-mail/0", "It's: c", "Old: d", "e", "f"]);
}

#[test]
fn a_read_is_guarded_only_by_what_surrounds_it() {
    for (code, expected) in [
        ("$json.a?.b", &["a/b?"][..]),
        ("$json.a ?? 0", &["a?"]),
        ("$if($json.a, 1, 2)", &["a?"]),
        ("typeof $json.a", &["a?"]),
        ("$json.a === undefined", &["a?"]),
        ("$json.a.isEmpty()", &["a?"]),
        ("'https://example.com/?id=' + $json.a", &["a"]),
        ("($json.a || 0) + $json.b", &["a?", "b"]),
        ("$json.nullable", &["nullable"]),
    ] {
        assert_eq!(reads(&format!("={{{{ {code} }}}}"), Language::Template), expected, "{code}");
    }
}

#[test]
fn strings_comments_and_variables_name_no_node() {
    let code = r#"
        // $('Commented')
        const html = `<script>$('#btn').click()</script> ${$('Real').first().json.id}`;
        const greeting = _('Hello'), pattern = /\$\('Regex'\)/;
        function scrape(page) { const $ = cheerio.load(page); return $('h1').text(); }
        return await Promise.all([$node.Dotted.json, $items("Older")]);"#;
    assert_eq!(nodes(code, Language::JavaScript), ["Real", "Dotted", "Older"]);
}

#[test]
fn the_old_way_to_read_another_item_names_its_node() {
    assert_eq!(
        reads(r#"={{ $item(0).$node["Rows"].json.a }} {{ $item("1").$json.b }}"#, Language::Template),
        ["Rows: a", "b"]
    );
}

#[test]
fn python_has_its_own_sign_and_comments() {
    let code = "# _('Commented')\ntext = \"_('Quoted')\"\nline = f\"{_('Formatted').first().json.a}\"\nreturn _(\"Real\").all() + [_json.b]";
    assert_eq!(nodes(code, Language::Python), ["Formatted", "Real"]);
    assert!(nodes("_node.all()", Language::Python).is_empty());
    assert!(nodes("from gettext import gettext as _\nprint(_('Hello'))", Language::Python).is_empty());
    assert_eq!(reads(code, Language::Python), ["Formatted: a?", "b?"]);
}

#[test]
fn a_name_says_where_it_is_written() {
    for (text, language) in [
        ("=é {{ $('Ünï').item }} {{ {a: $node.Plain} }}", Language::Template),
        ("'é'; $('Ünï'); $node.Plain; )", Language::JavaScript),
    ] {
        let analysis = analyse(text, language);
        let places: Vec<_> =
            analysis.node_references().map(|name| (text.get(name.place.clone()).unwrap(), name.quote)).collect();
        assert_eq!(places, [("Ünï", Some('\'')), (".Plain", None)]);
    }
}

#[test]
fn a_syntax_error_has_its_line_and_the_references_are_still_found() {
    let analysis = analyse("const a = $('First').all();\nconst b = ;\n// $('Commented')", Language::JavaScript);
    assert_eq!(analysis.syntax_error.as_ref().map(|error| error.line), Some(2));
    assert_eq!(analysis.node_references().count(), 1);
    assert!(analyse("let a; let a;", Language::JavaScript).syntax_error.is_some());
    assert!(analyse("const package = await x(); return package;", Language::JavaScript).syntax_error.is_none());
    // n8n ends a block at the first two braces.
    let cut_short = "={{ JSON.stringify({a: {b: 1}}, $('Later').item) }}";
    assert!(analyse(cut_short, Language::Template).syntax_error.is_some());
    assert_eq!(nodes(cut_short, Language::Template), ["Later"]);
}

#[test]
fn globals_are_the_names_that_are_not_declared() {
    let analysis = analyse(
        "function f(require) { return require; } const x = fetch; this.y; import('z'); w = x.process;",
        Language::JavaScript,
    );
    assert_eq!(Vec::from_iter(analysis.globals), ["fetch", "import", "this", "w"]);
}

#[test]
fn blocks_end_as_n8n_ends_them() {
    let text = r"a \{{ b {{ c \}} d }} e {{ f";
    assert_eq!(Vec::from_iter(blocks(text).map(|block| text.get(block.code).unwrap())), [r" c \}} d ", " f"]);
}

#[test]
fn no_nesting_overflows_the_stack() {
    let openers = [
        "(",
        "[",
        "{a:",
        "(')',",
        "!",
        "a=",
        "a=>",
        "a?b:",
        "new ",
        "a+",
        "a.",
        "a**",
        "if(a)",
        "`${",
        "f(",
        "class A{b(){",
    ];
    // A thread of the size that async runtimes give.
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(move || {
        for opener in openers {
            for depth in [10, 30, 900, 12_000, 300_000] {
                let code = format!("$('Found');\nx = {}a", opener.repeat(depth));
                assert_eq!(nodes(&code, Language::JavaScript), ["Found"], "{opener} {depth}");
            }
        }
    });
    thread.unwrap().join().unwrap();
}

/// Each read of a field, with the item that it picks.
fn followed(code: &str) -> Vec<String> {
    let analysis = analyse(code, Language::JavaScript);
    let reads = analysis.placed_reads().map(|(_, read)| read).filter(|read| !read.path.is_empty());
    let mut written: Vec<_> = reads
        .map(|read| format!("{} {:?} {}", read.node.as_deref().unwrap_or("input"), read.pick, read.path.join("/")))
        .collect();
    written.dedup();
    written
}

#[test]
fn items_are_followed_through_variables_loops_and_callbacks() {
    for (code, expected) in [
        ("const order = $json; return order.total", &["input Own total"][..]),
        ("for (const item of $input.all()) use(item.json.id)", &["input Any id"]),
        ("for (const [at, item] of items.entries()) use(item.json.id)", &["input Any id"]),
        ("const { json: { customer } } = $('A').first(); use(customer.email)", &["A First customer/email"]),
        (
            "$('A').all().map(i => i.json).filter(o => o.open).reduce((sum, o) => sum + o.due, 0)",
            &["A Any open", "A Any due"],
        ),
        ("$json.lines.map(line => line.sku)", &["input Own lines", "input Own lines/*/sku"]),
        ("$('A').all()[$itemIndex].json.id", &["A SamePlace id"]),
        ("$binary.scan.fileName", &["input Own $binary/scan/fileName"]),
        // These hold something else by the time they are read.
        ("let order = $json; order = other(); use(order.total)", &[]),
        ("const order = $json; function f(order) { return order.total }", &[]),
    ] {
        assert_eq!(followed(code), expected, "{code}");
    }
}

#[test]
fn the_fields_to_check_leave_out_files_and_the_elements_of_lists() {
    let text = "={{ $binary.scan.fileName }} {{ $json.lines.map(line => line.sku) }}";
    assert_eq!(reads(text, Language::Template), ["lines", "lines"]);
}

#[test]
fn code_is_pure_only_if_every_global_is_known() {
    let impurity = |code: &str| analyse(code, Language::JavaScript).impurity();
    for code in [
        "return $input.all().map(({json}) => ({json: {...json, at: new Date(), n: Math.round(json.n)}}))",
        "const fetch = (id) => id; return [{json: {id: fetch(1), text: 'require(this)'}}] // helpers",
        "for (item of $input.all()) item.json.key = $env.KEY; return $input.all()",
    ] {
        assert_eq!(impurity(code), None, "{code}");
    }
    for code in [
        "await helpers.httpRequest({})",
        "await this.helpers.request('x')",
        "require('http')",
        "await import('http')",
        "await fetch('x')",
        "globalThis['fet' + 'ch']('x')",
        "eval('1')",
        "new Function('return 1')()",
        "(() => {}).constructor('return 1')()",
        "$getWorkflowStaticData('global').n = 1",
        "return $env[$json.name]",
        "const {KEY, ...rest} = $env",
        "return $evaluateExpression($json.text)",
    ] {
        assert!(impurity(code).is_some(), "{code}");
    }
}
