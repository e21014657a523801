//! Finds the steps in `index.md`: each list item that begins with a link to a Markdown file.

use std::collections::BTreeMap;
use std::ops::Range;

use json_view::pattern;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub(super) struct MarkdownLink {
    /// Where it stands in the index.
    pub(super) offset: usize,
    pub(super) name: String,
    /// The file as written, and with its `%20`s decoded.
    pub(super) paths: [String; 2],
    pub(super) is_in_code: bool,
}

/// The stretches of `text` that are fenced code or HTML comments.
pub(super) fn quoted_blocks(text: &str) -> Vec<Range<usize>> {
    let is_quoted = |event: &Event, at: &Range<usize>| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => true,
        Event::Start(Tag::HtmlBlock) => text.get(at.clone()).is_some_and(|html| html.starts_with("<!--")),
        _ => false,
    };
    Parser::new(text).into_offset_iter().filter(|(event, at)| is_quoted(event, at)).map(|(_, at)| at).collect()
}

/// Whether `offset` lies in one of `blocks`, which are in order.
pub(super) fn is_within(blocks: &[Range<usize>], offset: usize) -> bool {
    blocks.get(blocks.partition_point(|block| block.end <= offset)).is_some_and(|block| block.contains(&offset))
}

pub(super) fn links(text: &str) -> Vec<MarkdownLink> {
    let mut found: BTreeMap<usize, (String, String)> = BTreeMap::new();
    let (mut is_at_start, mut open) = (false, None);
    for (event, at) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => is_at_start = true,
            Event::Start(Tag::Link { dest_url, .. }) if is_at_start => {
                (open, is_at_start) = (Some((at.start, (String::new(), dest_url.into_string()))), false);
            }
            Event::Text(words) | Event::Code(words) => {
                open.iter_mut().for_each(|(_, (name, _))| name.push_str(&words));
                // A symbol before the link is only an ornament.
                is_at_start &= !words.contains(char::is_alphanumeric);
            }
            Event::End(TagEnd::Link) => found.extend(open.take()),
            Event::End(TagEnd::Item) => is_at_start = false,
            _ => {}
        }
    }
    // People also write what Markdown does not take for a link: spaces in the path, or any indentation.
    for line in
        pattern!(r"(?m)^[ \t]*(?:[-*+]|\d+[.)])[ \t\x{A0}]+(\[)([^\]\n]+)\]\(([^)\n]+\.md)\s*\)").captures_iter(text)
    {
        let (_, [_, name, path]) = line.extract();
        let link = found.entry(line.get(1).map_or(0, |bracket| bracket.start())).or_insert((name.into(), path.into()));
        // A name such as __init__ is meant as it is written.
        if !name.contains(['*', '`', '\\']) {
            link.0 = name.into();
        }
    }
    let quoted = quoted_blocks(text);
    let comments: Vec<_> =
        quoted.iter().filter(|at| text.get(at.start..).is_some_and(|rest| rest.starts_with("<!--"))).cloned().collect();
    found.retain(|offset, _| !is_within(&comments, *offset));
    let link = |(offset, (name, target)): (usize, (String, String))| {
        let is_markdown = |path: &&str| path.to_lowercase().ends_with(".md") && !path.contains("://");
        let path = [target.trim(), target.split('#').next()?].into_iter().find(is_markdown)?;
        let paths = [path.into(), percent_encoding::percent_decode_str(path).decode_utf8_lossy().into()];
        let name = Some(name.trim().to_owned()).filter(|name| !name.is_empty())?;
        Some(MarkdownLink { offset, name, paths, is_in_code: is_within(&quoted, offset) })
    };
    found.into_iter().filter_map(link).collect()
}

pub(super) fn first_paragraph(text: &str) -> String {
    let before_lists = Parser::new(text).take_while(|event| !matches!(event, Event::Start(Tag::List(_))));
    let paragraph = before_lists.skip_while(|event| *event != Event::Start(Tag::Paragraph));
    let words = paragraph.take_while(|event| *event != Event::End(TagEnd::Paragraph)).map(|event| match event {
        Event::Text(words) | Event::Code(words) => words.into_string(),
        Event::SoftBreak | Event::HardBreak => " ".into(),
        _ => String::new(),
    });
    words.collect()
}
