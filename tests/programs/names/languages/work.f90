module engine
contains
  subroutine spin(state)
    integer(8), volatile :: state
    integer(8) :: i
    do i = 1, 100000000
      state = ieor(state, i)
    end do
  end subroutine
end module

program work
  use engine
  integer(8), volatile :: state = 1
  call spin(state)
end program
