//! Pages under OAuth and a rate limit, a CSV export, and PDFs that go on by multipart.

use std::collections::BTreeSet;

use super::*;
use crate::calls::binary;
use crate::calls::provider::{CLIENT_SECRET, Provider};

const USAGE: &[u8] =
    b"customer;note;amount\r\nc1;M\xfcller;1.000,10\r\nc1;\"a;b\";0,20\r\nc3;;19,90\r\n";

/// The billing service. It is busy once, revokes its token once, and keeps its PDFs elsewhere.
fn serve_billing(mock: &Mock, storage: &Mock) {
    let (provider, storage_url, mut is_busy) = (Provider::default(), storage.url.clone(), true);
    let page = |body: Value| Answer::status(200).gzipped("application/json", body.to_string());
    mock.script(move |request| {
        let (_, path) = request.line.split_once(" /billing")?;
        provider.guard(request).or_else(|| {
            Some(match path {
                "/customers" => {
                    page(json!([{"id": "c1", "name": "Müller"}, {"id": "c2", "name": "Idle"}]))
                        .header("link", "</billing/customers?after=c2>; rel=\"next\"")
                }
                "/customers?after=c2" if std::mem::take(&mut is_busy) => {
                    provider.state().is_revoked = true;
                    Answer::status(429).header("retry-after", "0.5")
                }
                "/customers?after=c2" => page(json!([{"id": "c3", "name": "=1+1"}])),
                "/usage/2030-02.csv" => {
                    Answer::status(200).gzipped("text/csv; charset=ISO-8859-1", USAGE)
                }
                "/invoices" => {
                    Answer::json(json!({"id": format!("in_{}", request.field("customer")?)}))
                }
                pdf => Answer::status(302).header("location", &format!("{storage_url}{pdf}")),
            })
        })
    });
    storage.script(|request| {
        let name = format!("attachment; filename={}.pdf", request.line.split('/').nth(2)?);
        let pdf = Answer::status(200).bytes(binary(2095)).header("content-type", "application/pdf");
        Some(pdf.header("content-disposition", &name))
    });
}

#[test]
fn every_customer_is_invoiced_once_and_the_pdfs_arrive_whole_through_a_crash() {
    let ((host, mock), storage) =
        (hosting("monthly_invoices", &["billing", "archive"]), Mock::start());
    set(&host, "BILLING_SECRET", CLIENT_SECRET);
    serve_billing(&mock, &storage);
    let run = host.start_run("monthly_invoices", json!({"issued": "2030-03-01"}));
    let lost = [mock.next(), mock.next()];
    host.restart();
    let uploads = [mock.next(), mock.next()].map(|held| held.answer(Answer::status(201)));

    let report = "customer,name,total\r\nc1,Müller,1000.30\r\nc2,Idle,0\r\nc3,'=1+1,19.90\r\n";
    let outputs = run.outputs();
    assert_eq!([&outputs["month"], &outputs["report"]], ["2030-02", report]);
    assert_eq!(format!("{} {}", outputs["invoices"], outputs["total"]), "2 1020.20");
    let posts = mock.requests().into_iter().filter(|it| it.line == "POST /billing/invoices");
    let mut invoices = Vec::from_iter(posts.map(|request| request.body));
    invoices.sort();
    let rest = "due=2030-03-31&metadata%5Bmonth%5D=2030-02";
    assert_eq!(
        invoices,
        ["c1&amount=1000.30", "c3&amount=19.90"].map(|it| format!("customer={it}&{rest}"))
    );

    for upload in &uploads {
        let [(_, invoice), (head, pdf)] = &upload.parts()[..] else { panic!("{upload:?}") };
        assert_eq!(*head, format!("document|{}.pdf|application/pdf", invoice.escape_ascii()));
        assert_eq!(*pdf, binary(2095));
    }
    let sent = uploads.iter().chain(lost.iter().map(|held| &held.request));
    let distinct = BTreeSet::from_iter(sent.map(|it| (it.header("idempotency-key"), &it.bytes)));
    assert_eq!(distinct.len(), 2);
    assert!(storage.requests().iter().all(|it| !it.headers.contains_key("authorization")));
}
