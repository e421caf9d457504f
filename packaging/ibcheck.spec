# For Enterprise Linux 8 and 9 with EPEL, against the slurm-devel that is installed:
#   git archive --prefix=ibcheck-0.2.0/ -o ~/rpmbuild/SOURCES/ibcheck-0.2.0.tar.gz HEAD
#   rpmbuild -bb packaging/ibcheck.spec
%{!?slurm_release: %global slurm_release %(rpm -q --qf '%%{VERSION}' slurm-devel | cut -d. -f1,2)}
# The examples are for a site to copy, and must not make every node need Python.
%global __requires_exclude_from ^%{_datadir}/ibcheck/

Name:           ibcheck
Version:        0.2.0
Release:        slurm%{slurm_release}.1%{?dist}
Summary:        Keeps Slurm jobs off broken InfiniBand
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  cmake >= 3.20, gcc-c++, make, pkgconfig
BuildRequires:  cli11-devel >= 2.0, fmt-devel, jsoncpp-devel, libarchive-devel >= 3.3.3, munge-devel
BuildRequires:  libmnl-devel, nettle-devel, rdma-core-devel, re2-devel, slurm-devel, zlib-devel
Requires:       %{name}-plugin%{?_isa} = %{version}-%{release}

%description
Tests a job's own nodes with RC traffic before it starts, reads the error counters at both ends of each cable
after it, and drains the node at fault. Installing it turns nothing on.

%package plugin
Summary:        The ibcheck SPANK plugin alone, for login nodes
# Slurm skips a plugin of another release, and jobs then run unchecked.
Requires:       (slurm >= %{slurm_release} with slurm < %{slurm_release}.999)

%description plugin
Gives srun, sbatch and salloc the --ib-check option. It needs no RDMA library.

%prep
%setup -q

%build
cmake -S . -B build -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX=%{_prefix} \
    -DCMAKE_INSTALL_LIBDIR:PATH=%{_lib} -DLOGROTATE_DIR=%{_sysconfdir}/logrotate.d \
    -DCMAKE_C_FLAGS="%{optflags}" -DCMAKE_CXX_FLAGS="%{optflags}"
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
mkdir -p %{buildroot}%{_sysconfdir}/ibcheck

%files
%{_bindir}/ibcheck
%{_bindir}/ibcheck-admin
%{_libdir}/ibcheck/ibcheck_slurm
%{_libexecdir}/ibcheck/
%{_datadir}/ibcheck/
%{_datadir}/bash-completion/completions/ibcheck
%{_mandir}/man1/ibcheck.1*
%{_mandir}/man5/ibcheck.conf.5*
%{_mandir}/man5/ibcheck-formats.5*
%{_mandir}/man7/ibcheck-findings.7*
%doc %{_datadir}/doc/ibcheck/
%dir %{_sysconfdir}/ibcheck
%config(noreplace) %{_sysconfdir}/logrotate.d/ibcheck

%files plugin
%dir %{_libdir}/ibcheck
%{_libdir}/ibcheck/spank_ibcheck.so
%{_mandir}/man8/spank_ibcheck.8*
%license %{_datadir}/doc/ibcheck-plugin/
