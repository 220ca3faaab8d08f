! starla-self-consistent
!
! A self-consistent field on a chain of overlapping orbitals, where each site's energy grows with its charge.
! The overlap S is factored once. Each step solves H·C = S·C·diag(e), and forms the density matrix P = 2·C·Cᵀ.
program self_consistent
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use starla
  implicit none
  integer, parameter :: sites = 60, occupied = 30
  real(real64), parameter :: repulsion = 0.5_real64
  real(real64), dimension(sites, sites) :: core, overlap, factor, hamiltonian, density
  real(real64) :: orbitals(sites, occupied), energies(occupied), charges(sites), change(sites)
  integer :: i, step

  core = 0
  overlap = 0
  do i = 1, sites
    core(i, i) = 0.3_real64 * (-1)**i
    overlap(i, i) = 1
  end do
  do i = 2, sites
    core(i, i - 1) = -1
    overlap(i, i - 1) = 0.2_real64
    overlap(i - 1, i) = 0.2_real64
  end do

  call require(starla_start())
  call require(starla_cholesky(overlap, factor))
  charges = 1
  do step = 1, 100
    hamiltonian = core
    do i = 1, sites
      hamiltonian(i, i) = core(i, i) + repulsion * (charges(i) - 1)
    end do
    call require(starla_eigh_with_cholesky(hamiltonian, factor, energies, orbitals))
    call require(starla_herk(orbitals, density, alpha=2.0_real64))
    change = sum(density * overlap, dim=1) - charges
    charges = charges + change / 2
    if (maxval(abs(change)) < 1e-10_real64) exit
  end do
  print "(a, i0, a, f0.8, a, f0.8)", "steps ", step, ", electrons ", sum(charges), ", band energy ", 2 * sum(energies)
  call require(starla_stop())

contains
  subroutine require(status)
    integer, intent(in) :: status
    if (status == starla_success) return
    write (error_unit, "(a)") starla_message()
    stop 1
  end subroutine
end program
