//! Both transports, around a handler that only counts.
#![cfg(test)]

mod access;
mod http;
mod issuer;
mod providers;
mod stdio;
mod support;
