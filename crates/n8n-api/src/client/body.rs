//! Reads the body of an answer, up to a limit.

use std::io;

use bytes::Bytes;
use memmap2::MmapMut;
use reqwest::Response;

use super::Download;

/// A larger body gets memory of its own from the system. That goes back the moment that it is dropped, where an
/// allocator would keep it. Huge pages are not asked for: in a virtual machine they took four times as long to fill.
const LARGEST_ON_HEAP: usize = 1 << 20;

/// Why there is no body.
pub(super) enum Unread {
    Broken(reqwest::Error),
    TooLarge,
    NoMemory,
}

/// The body, unless it passes `watch.max_bytes`. That is refused as soon as it is known.
pub(super) async fn read(response: &mut Response, watch: Download<'_>) -> Result<Bytes, Unread> {
    let total = response.content_length();
    let most = usize::try_from(watch.max_bytes).unwrap_or(usize::MAX);
    let announced = total.map_or(0, |total| total.try_into().unwrap_or(usize::MAX));
    if announced > most {
        return Err(Unread::TooLarge);
    }
    let (mut buffer, mut length) = (Buffer::Heap(Vec::new()), 0);
    while let Some(chunk) = response.chunk().await.map_err(Unread::Broken)? {
        let end = length + chunk.len();
        if end > most {
            return Err(Unread::TooLarge);
        }
        if end > buffer.bytes().len() {
            // Counting down from the limit keeps the last copy to a quarter of it.
            let steps = std::iter::successors(Some(most), |size| Some(size / 4)).take_while(|size| *size >= end);
            let size = if end <= announced { announced } else { steps.last().unwrap_or(most) };
            let mut larger = Buffer::new(size).map_err(|_| Unread::NoMemory)?;
            larger.put(0, buffer.bytes().get(..length).unwrap_or_default());
            buffer = larger;
        }
        buffer.put(length, &chunk);
        length = end;
        (watch.on_bytes)(length as u64, total);
    }
    Ok(buffer.into_bytes(length))
}

enum Buffer {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

impl Buffer {
    fn new(size: usize) -> io::Result<Self> {
        Ok(if size <= LARGEST_ON_HEAP { Self::Heap(vec![0; size]) } else { Self::Mapped(MmapMut::map_anon(size)?) })
    }

    fn bytes(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }

    fn put(&mut self, at: usize, part: &[u8]) {
        self.bytes().get_mut(at..at + part.len()).into_iter().for_each(|place| place.copy_from_slice(part));
    }

    fn into_bytes(self, length: usize) -> Bytes {
        match self {
            Self::Heap(mut bytes) => {
                bytes.truncate(length);
                bytes.into_boxed_slice().into()
            }
            Self::Mapped(bytes) => Bytes::from_owner(bytes).slice(..length),
        }
    }
}
