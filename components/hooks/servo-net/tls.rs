//! Checking certificates. The system's roots are read at the first handshake, not at launch.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, ServerName, UnixTime};
use rustls_platform_verifier::Verifier;

use super::settings;

static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(aws_lc_rs::default_provider()));

static SYSTEM: LazyLock<Result<Verifier, Error>> = LazyLock::new(|| {
    Verifier::new_with_extra_roots(settings().certificates.clone(), PROVIDER.clone())
});

/// The certificates in a PEM file, or `None` if there are none or one cannot be used.
pub fn read_certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    let all = all.ok()?;
    let (usable, unusable) = RootCertStore::empty().add_parsable_certificates(all.clone());
    (usable > 0 && unusable == 0).then_some(all)
}

pub(crate) fn verifier() -> Arc<dyn ServerCertVerifier> {
    Arc::new(Lazy)
}

#[derive(Debug)]
struct Lazy;

fn system() -> Result<&'static Verifier, Error> {
    SYSTEM.as_ref().map_err(Error::clone)
}

impl ServerCertVerifier for Lazy {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match system()?.verify_server_cert(own, chain, name, ocsp, now) {
            // The user named the server's own certificate. `openssl req -x509` marks those as
            // authorities, which may not serve. Dates are checked before either fault is found.
            Err(Error::InvalidCertificate(
                CertificateError::Other(_) | CertificateError::UnknownIssuer,
            )) if settings().certificates.iter().any(|named| named == own) => {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        system()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        system()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}

pub(super) fn describe(host: &str, fault: &CertificateError) -> String {
    use CertificateError::*;
    let fault = match fault {
        Expired | ExpiredContext { .. } => "has expired, or this computer's clock is wrong.",
        NotValidYet | NotValidYetContext { .. } => {
            "is not valid yet, or this computer's clock is wrong."
        }
        NotValidForName | NotValidForNameContext { .. } => {
            "was made for another host: its subjectAltName does not list this one."
        }
        Revoked => "has been revoked.",
        _ => {
            "is not signed by an authority that this computer trusts. If the site is yours, start \
             Trimtab with --ca-cert FILE, naming its certificate or its authority's."
        }
    };
    format!("The certificate of {host} {fault}")
}
