module physics
contains
    subroutine relax(steps)
        integer, intent(in) :: steps
        integer, volatile :: count
        integer :: step
        do step = 1, steps
            count = step
        end do
    end subroutine
end module

program main
    use physics
    call relax(100000000)
    call relax(100000000)
end program
